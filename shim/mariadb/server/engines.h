// How each storage engine's rows get a position: the partition, then a place within it.
#pragma once

#include "mariadb/server/core.h"

#include <algorithm>
#include <utility>

#include <ha_partition.h>

#include "common/server/position.h"

namespace pkg
{

enum class Engine
{
  INNODB,
  MYISAM,
  ARIA,
  MEMORY,
  OTHER
};

// The handlers that hold a table's rows. We call them directly, because ha_partition visits every
// partition to begin or end a read.
class Partitions
{
public:
  explicit Partitions(TABLE *table)
      : m_table(table),
        m_outer(table->file->ht == partition_hton ? static_cast<ha_partition *>(table->file)
                                                  : nullptr)
  {
  }

  uint count() const { return m_outer ? m_outer->m_tot_parts : 1; }
  handler *operator[](uint number) const
  {
    return m_outer ? m_outer->m_file[number] : m_table->file;
  }

  // Makes the next update or delete go to this partition.
  void select(uint number) const
  {
    if (m_outer)
      m_outer->m_last_part= number;
  }

  // What ha_partition does when a scan or an index read begins. The read set decides which virtual
  // columns are computed, and so how a row compares.
  void widen_read_set(bool to_scan) const
  {
    if (!m_outer)
      return;
    const MY_BITMAP *partitioning= &m_outer->m_part_info->full_part_field_set;
    if (to_scan && bitmap_is_overlapping(partitioning, m_table->write_set))
      bitmap_set_all(m_table->read_set);
    else
      bitmap_union(m_table->read_set, partitioning);
  }

  // count() if the handler is none of the table's own.
  uint number_of(const handler *file) const
  {
    if (!m_outer)
      return 0;
    if (m_outer->m_last_part < count() && m_outer->m_file[m_outer->m_last_part] == file)
      return m_outer->m_last_part;
    return uint(std::find(m_outer->m_file, m_outer->m_file + count(), file) - m_outer->m_file);
  }

private:
  TABLE *m_table;
  ha_partition *m_outer;
};

inline pkg_open_table open_table_of(TABLE *table)
{
  return {reinterpret_cast<pkg_table *>(table), table->s->table_map_id};
}

inline TABLE *table_of(const pkg_table *table)
{
  return reinterpret_cast<TABLE *>(const_cast<pkg_table *>(table));
}

// OTHER also for a table whose rows have no place that fits.
Engine engine_of(TABLE *table);

// Whether or not its rows have places.
Engine class_of(TABLE *table);

// Whether record_compare looks at this column, if an event carries it.
bool is_comparable(const Field *field);

// Of the row that the handler read last, whose values are in `record`.
Place current_place(Engine engine, handler *file, const uchar *record);

// Tells where a write_row put its row, in an engine other than InnoDB. It is made before the call,
// and always asked after it.
class Insertion
{
public:
  Insertion(Engine engine, handler *file);
  Place place() const;

private:
  Engine m_engine;
  handler *m_file;
  uint64_t m_first_hole= 0, m_end= 0;
};

// These follow rnd_init, and return a handler error.
int read_at(Engine engine, handler *file, uchar *record, Place place);
int read_from(Engine engine, handler *file, uchar *record, Place place);

// For InnoDB, with no scan open. It reads the first row with this value in a key, and gives its
// position, or NO_PLACE. It counts in no status variable.
int read_by_key(TABLE *table, uint partition, uint key, pkg_bytes value, pkg_position &position);

inline int read_next(Engine engine, handler *file, uchar *record)
{
  // InnoDB's rnd_next would start over after a read by position.
  if (engine == Engine::INNODB)
    return file->index_next(record);
  return file->rnd_next(record);
}

} // namespace pkg
