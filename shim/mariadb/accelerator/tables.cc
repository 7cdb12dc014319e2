// What Rust asks about an open table.
#include "mariadb/server/engines.h"

#include "mariadb/server/innodb.h"

#include "common/accelerator/tables.h"

using namespace pkg;

namespace
{

pkg_bits bits(const TABLE *table, const uchar *byte, uint mask)
{
  return {mask ? uint32_t(byte - table->record[0]) : 0, uint16_t(mask)};
}

bool is_innodb(TABLE *table) { return Partitions(table)[0]->ht->db_type == DB_TYPE_INNODB; }

} // namespace

bool pkg::is_comparable(const Field *field)
{
  const TABLE *table= field->table;
  const bool is_period= table->versioned() && field->vers_sys_field();
  // InnoDB writes transaction ids itself, out of our sight.
  return !field->vcol_info &&
         !(is_period && (table->s->primary_key < MAX_KEY || table->versioned(VERS_TRX_ID)));
}

bool pkg_table_is_versioned(const pkg_table *open) { return table_of(open)->versioned(); }

uint32_t pkg_table_store_count(const pkg_table *open)
{
  return is_innodb(table_of(open)) ? Partitions(table_of(open)).count() : 1;
}

uint64_t pkg_table_store(const pkg_table *open, uint32_t number)
{
  TABLE *table= table_of(open);
  return is_innodb(table) ? innodb::store_of(Partitions(table)[number])
                          : store_of_definition(table->s->table_map_id);
}

pkg_column pkg_table_column(const pkg_table *open, uint32_t number)
{
  const TABLE *table= table_of(open);
  const Field *field= table->field[number];
  pkg_column column= {uint32_t(field->ptr - table->record[0]),
                      PKG_FIXED,
                      field->pack_length(),
                      bits(table, field->null_ptr, field->null_ptr ? field->null_bit : 0),
                      {0, 0},
                      is_comparable(field),
                      is_in_key(table, number),
                      text(field->field_name)};
  if (field->flags & BLOB_FLAG)
  {
    column.storage= PKG_BLOB;
    column.length= static_cast<const Field_blob *>(field)->packlength;
  }
  else if (field->real_type() == MYSQL_TYPE_VARCHAR)
  {
    column.storage= PKG_VARYING;
    column.length= static_cast<const Field_varstring *>(field)->length_bytes;
  }
  else if (field->type() == MYSQL_TYPE_BIT)
  {
    const auto *bit= static_cast<const Field_bit *>(field);
    column.length= bit->bytes_in_rec;
    column.high_bits= bits(table, bit->bit_ptr, ((1U << bit->bit_len) - 1) << bit->bit_ofs);
  }
  return column;
}

void pkg_table_mark_cascaded(const pkg_table *open, bool *columns)
{
  TABLE *table= table_of(open);
  List<FOREIGN_KEY_INFO> keys;
  // A foreign key always has an index.
  if (table->s->keys)
    table->file->get_foreign_key_list(table->in_use, &keys);
  for (FOREIGN_KEY_INFO &key : keys)
  {
    // In a versioned table, a cascaded delete ends the row's period.
    if (table->versioned() && fk_modifies_child(key.delete_method))
      columns[table->vers_end_field()->field_index]= true;
    if (!fk_modifies_child(key.update_method) && key.delete_method != FK_OPTION_SET_NULL)
      continue;
    for (const LEX_CSTRING &name : key.foreign_fields)
      for (Field **field= table->field; *field; field++)
        if (!system_charset_info->strnncoll(name.str, name.length, (*field)->field_name.str,
                                            (*field)->field_name.length))
          columns[(*field)->field_index]= true;
  }
}

pkg_writers pkg_table_writers(const pkg_table *open)
{
  const Partitions partitions(table_of(open));
  pkg_writers writers{};
  for (uint number= 0; number < partitions.count(); number++)
    innodb::add_writers(partitions[number], writers);
  return writers;
}

uint64_t pkg_table_estimate_rows(pkg_table *open)
{
  handler *file= table_of(open)->file;
  return file->info(HA_STATUS_VARIABLE | HA_STATUS_NO_LOCK) ? 0 : file->stats.records;
}
