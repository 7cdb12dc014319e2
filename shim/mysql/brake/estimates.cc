// What the engine knows of the size of a table, and of the values in its indexes.
#include "mysql/brake/write.h"

#include <cmath>

#include <sql/key.h>

#include "mysql/server/engines.h"
#include "mysql/server/stock_lookup.h"

using namespace pkg;

namespace
{

bool is_innodb(Engine engine)
{
  return engine == Engine::INNODB || engine == Engine::PARTITIONED_INNODB;
}

// The value of a BLOB lies outside the record, and may be gone by now.
bool has_whole_value(Span<KEY_PART_INFO> parts)
{
  return none_of(parts,
                 [](const KEY_PART_INFO &part) { return part.key_part_flag & HA_BLOB_PART; });
}

} // namespace

pkg_table_name pkg_write_table_name(pkg_write *write) { return name_of(write->table->s); }

pkg_stock_lookup pkg_write_lookup(pkg_write *write) { return lookup_of(write->table); }

uint32_t pkg_write_index_count(pkg_write *write) { return write->table->s->keys; }

uint64_t pkg_write_table_rows(pkg_write *write)
{
  handler *file= write->table->file;
  const Engine engine= class_of(write->table);
  if (engine == Engine::PARTITIONED_INNODB)
    return rows_in_all_partitions(file);
  // Another engine might ask a remote server.
  if (engine != Engine::OTHER)
    file->info(HA_STATUS_VARIABLE | HA_STATUS_NO_LOCK);
  return file->stats.records;
}

uint64_t pkg_write_rows_alike(pkg_write *write, uint32_t index)
{
  TABLE *table= write->table;
  const KEY &key= table->key_info[index];
  const Span parts(key.key_part, key.user_defined_key_parts);
  const Engine engine= class_of(table);
  if (lookup_by(table, index) == PKG_BY_SCAN)
    return 0;
  uchar value[MAX_KEY_LENGTH + MAX_REF_PARTS * (HA_KEY_BLOB_LENGTH + HA_KEY_NULL_LENGTH)];
  if (!is_innodb(engine) || !has_whole_value(parts) || key.key_length > sizeof value)
    return key.has_records_per_key(parts.size() - 1)
               ? uint64_t(std::ceil(key.records_per_key(parts.size() - 1)))
               : 0;

  // key_copy takes the values from where the fields point.
  const ptrdiff_t to_old_row= write->old_row - table->record[0];
  for (const KEY_PART_INFO &part : parts)
    part.field->move_field_offset(to_old_row);
  key_copy(value, write->old_row, &key, 0);
  for (const KEY_PART_INFO &part : parts)
    part.field->move_field_offset(-to_old_row);
  return count_equal(
      engine, table->file, index,
      {value, key.key_length, make_prev_keypart_map(parts.size()), HA_READ_KEY_EXACT});
}

void pkg_write_restore_rows(pkg_write *write, uint64_t definition, uint64_t deletes)
{
  for (TABLE *table= write->table->in_use->open_tables; table; table= table->next)
    if (table->s->table_map_id.id() == definition && is_innodb(class_of(table)))
      return add_to_row_estimate(class_of(table), table->file, deletes);
}
