// What Rust asks about an open table.
#include "mysql/server/engines.h"

#include "common/accelerator/tables.h"

using namespace pkg;

bool pkg_table_is_versioned(const pkg_table *) { return false; }

uint32_t pkg_table_store_count(const pkg_table *open)
{
  return partition_count(class_of(table_of(open)), table_of(open)->file);
}

uint64_t pkg_table_store(const pkg_table *open, uint32_t number)
{
  return store_of(class_of(table_of(open)), table_of(open)->file, number);
}

pkg_column pkg_table_column(const pkg_table *open, uint32_t number)
{
  uchar *record= table_of(open)->record[0];
  const Field *field= table_of(open)->field[number];
  pkg_column column{};
  column.offset= field->offset(record);
  column.length= field->pack_length();
  column.compared= !field->is_virtual_gcol();
  column.is_in_key= is_in_key(table_of(open), number);
  column.name= text(field->field_name);
  if (field->is_nullable())
    column.null= bits_at(field->null_offset(), field->null_bit);
  if (field->is_flag_set(BLOB_FLAG))
  {
    column.storage= field->type() == MYSQL_TYPE_JSON ? PKG_DOCUMENT : PKG_BLOB;
    column.length= static_cast<const Field_blob *>(field)->pack_length_no_ptr();
  }
  else if (field->real_type() == MYSQL_TYPE_VARCHAR)
  {
    column.storage= PKG_VARYING;
    column.length= field->get_length_bytes();
  }
  else if (field->type() == MYSQL_TYPE_BIT)
  {
    const auto *bit= static_cast<const Field_bit *>(field);
    column.length= bit->bytes_in_rec;
    column.high_bits= bits_at(bit->bit_ptr - record, ((1U << bit->bit_len) - 1) << bit->bit_ofs);
  }
  return column;
}

// An open table does not know which columns its foreign keys have, but each key has an index.
void pkg_table_mark_cascaded(const pkg_table *open, bool *columns)
{
  const TABLE *table= table_of(open);
  for (uint key= 0; table->s->foreign_keys && key < table->s->keys; key++)
    for (uint part= 0; part < table->key_info[key].user_defined_key_parts; part++)
      columns[table->key_info[key].key_part[part].fieldnr - 1]= true;
}

pkg_writers pkg_table_writers(const pkg_table *open)
{
  return writers_of(class_of(table_of(open)), table_of(open)->file);
}

uint64_t pkg_table_estimate_rows(pkg_table *open)
{
  handler *file= table_of(open)->file;
  return file->info(HA_STATUS_VARIABLE | HA_STATUS_NO_LOCK) ? 0 : file->stats.records;
}
