// What the engine knows of the size of a table, and of the values in its indexes.
#include "mariadb/brake/write.h"

#include <key.h>

#include "mariadb/server/engines.h"
#include "mariadb/server/innodb.h"
#include "mariadb/server/stock_lookup.h"

using namespace pkg;

namespace
{

bool is_built_in(const handler *file) { return !hton2plugin[file->ht->slot]->plugin_dl; }

// A replica searches all partitions, whichever the statement has used. One that names its
// partitions has opened no others, and those are taken to be alike.
template <typename Count> uint64_t sum_over_partitions(TABLE *table, Count count)
{
  const Partitions partitions(table);
  uint64_t sum= 0, open= 0;
  for (uint number= 0; number < partitions.count(); number++)
  {
    handler *file= partitions[number];
    if (file != table->file &&
        !bitmap_is_set(&static_cast<ha_partition *>(table->file)->m_opened_partitions, number))
      continue;
    // Another engine might ask a remote server. This also ties the handler to our transaction.
    if (is_built_in(file))
      file->info(HA_STATUS_VARIABLE | HA_STATUS_NO_LOCK);
    sum+= count(file);
    open++;
  }
  return open ? sum * partitions.count() / open : 0;
}

// The value of a BLOB lies outside the record, and may be gone by now.
bool has_whole_value(const KEY &key)
{
  const auto is_blob= [](const KEY_PART_INFO &part) { return part.key_part_flag & HA_BLOB_PART; };
  return key.algorithm != HA_KEY_ALG_LONG_HASH && !key.without_overlaps &&
         std::none_of(key.key_part, key.key_part + key.user_defined_key_parts, is_blob);
}

} // namespace

handler *brake::innodb_handler_of(TABLE *table)
{
  handler *file= Partitions(table)[0];
  return file->ht->db_type == DB_TYPE_INNODB && is_built_in(file) ? file : nullptr;
}

pkg_table_name pkg_write_table_name(pkg_write *write) { return name_of(write->table->s); }

pkg_stock_lookup pkg_write_lookup(pkg_write *write) { return lookup_of(write->table); }

uint32_t pkg_write_index_count(pkg_write *write) { return write->table->s->keys; }

uint64_t pkg_write_table_rows(pkg_write *write)
{
  return sum_over_partitions(write->table, [](handler *file) { return file->stats.records; });
}

uint64_t pkg_write_rows_alike(pkg_write *write, uint32_t index)
{
  TABLE *table= write->table;
  KEY &key= table->key_info[index];
  if (lookup_by(table, index) == PKG_BY_SCAN)
    return 0;
  uchar value[MAX_KEY_LENGTH + MAX_REF_PARTS * (HA_KEY_BLOB_LENGTH + HA_KEY_NULL_LENGTH)];
  if (!brake::innodb_handler_of(table) || !has_whole_value(key) || key.key_length > sizeof value)
    return uint64_t(ceil(key.actual_rec_per_key(key.user_defined_key_parts - 1)));

  key_copy(value, write->old_row, &key, 0, true);
  const key_range equal{value, key.key_length, make_prev_keypart_map(key.user_defined_key_parts),
                        HA_READ_KEY_EXACT};
  return sum_over_partitions(table, [&](handler *file)
                             { return innodb::count_equal(file, index, equal); });
}

// MariaDB's InnoDB does that itself.
void pkg_write_restore_rows(pkg_write *, uint64_t, uint64_t) {}
