// How each storage engine's rows get a position, and are read by it.
#pragma once

#include "mysql/server/core.h"

#include "common/server/position.h"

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

inline pkg_open_table open_table_of(TABLE *table)
{
  return {reinterpret_cast<pkg_table *>(table), table->s->table_map_id.id()};
}

inline TABLE *table_of(const pkg_table *table)
{
  return reinterpret_cast<TABLE *>(const_cast<pkg_table *>(table));
}

// OTHER also for a table whose rows have no place that fits.
Engine engine_of(TABLE *table);

// The class of its handler, whether or not its rows have places.
Engine class_of(const TABLE *table);
// OTHER also if the handler is not laid out as our headers say.
Engine recognized_class_of(TABLE *table);

// It needs no lock.
uint64_t store_of(Engine engine, handler *file, uint partition);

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

// Which transactions hold a lock on an InnoDB table or one of its partitions.
pkg_writers writers_of(Engine engine, handler *file);

// Gives the stores that a change to this locked InnoDB table can cascade into directly, and those
// further down that its transaction has changed.
void for_each_cascaded(handler *file, void (*visit)(THD *, uint64_t store));

// When the session's InnoDB transaction began, or 0 if it has changed no row.
uint64_t writing_since(THD *thd, const handlerton *innodb);

// InnoDB's estimates, with the partitions that the statement has pruned.
uint64_t rows_in_all_partitions(handler *file);
void add_to_row_estimate(Engine engine, handler *file, uint64_t rows);
// The rows that have this value in the index, or 0 if it cannot tell. It reads no row, and leaves
// the handler's own search as it is.
uint64_t count_equal(Engine engine, handler *file, uint index, key_range value);

// While it lives, InnoDB's locking read passes over a row that is locked, takes no gap lock, and
// can be undone by unlock_row.
class Gentle_locking
{
public:
  explicit Gentle_locking(handler *file);
  ~Gentle_locking();
  Gentle_locking(const Gentle_locking &)= delete;

private:
  handler *const m_file;
  const int m_isolation, m_select_mode;
};

void unlock_row(Engine engine, handler *file, uint partition);

// Whether the transaction of a locked InnoDB handler is laid out as our headers say.
bool is_transaction_recognized(handler *file, const THD *thd);

// These follow rnd_init, and return a handler error.
int read_at(Engine engine, handler *file, uchar *record, Location location);
int read_from(Engine engine, handler *file, uchar *record, Location location);
int read_next(Engine engine, handler *file, uchar *record, uint partition);
// For InnoDB, and a read that takes no locks. It passes the rows that are taken, and counts them.
int read_past(Engine engine, handler *file, uchar *record, uint partition, pkg_row_taker taker,
              uint64_t &taken);

// For InnoDB, with no scan open. It reads the first row with this value in a key, and gives its
// position, or NO_PLACE.
int read_by_key(TABLE *table, uint partition, uint key, pkg_bytes value, pkg_position &position);

} // namespace pkg
