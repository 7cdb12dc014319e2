// How each storage engine's rows get a position, and are read by it.
#pragma once

#include "mysql/server.h"

#include "common/position.h"

namespace pkg
{

// One for each handler class. InnoDB's partitions share a handler.
enum class Engine
{
  INNODB,
  PARTITIONED_INNODB,
  MYISAM,
  OTHER
};

// OTHER also for a table whose rows have no place that fits.
Engine engine_of(TABLE *table);

uint partition_count(Engine engine, handler *file);
// The one that the handler last read from or wrote to.
uint last_partition(Engine engine, handler *file);

struct Location
{
  uint partition;
  Place place;
};

// Of the row that the handler read last, whose values are in `record`.
Location current_location(Engine engine, handler *file, const uchar *record);

// Of a row that stood at `old` before the update that has just been made.
Location updated_location(Engine engine, handler *file, Location old, const uchar *old_record,
                          const uchar *new_record);

// Tells where a write_row put its row. It is made before the call and asked after it.
class Insertion
{
public:
  Insertion(Engine engine, handler *file);
  Location location(const uchar *record) const;

private:
  Engine m_engine;
  handler *m_file;
  uint64_t m_first_hole= 0, m_end= 0;
};

// These follow rnd_init, and return a handler error.
int read_at(Engine engine, handler *file, uchar *record, Location location);
int read_from(Engine engine, handler *file, uchar *record, Location location);
int read_next(Engine engine, handler *file, uchar *record, uint partition);

} // namespace pkg
