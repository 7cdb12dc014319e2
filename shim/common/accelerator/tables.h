// What Rust asks about an open table, where both vendors answer alike. Each vendor's tables.cc
// includes it.
#pragma once

#include "common/accelerator/keys.h"

namespace pkg
{

inline pkg_bits bits_at(size_t offset, uint mask)
{
  return {mask ? uint32_t(offset) : 0, uint16_t(mask)};
}

inline bool is_in_key(const TABLE *table, uint number)
{
  const uint key= table->s->primary_key;
  return key != MAX_KEY && has_column(table->key_info[key], number);
}

} // namespace pkg

bool pkg_table_has_blob(const pkg_table *open, const uint8_t *record, size_t offset,
                        size_t length_bytes)
{
  const TABLE *table= pkg::table_of(open);
  const auto is_it= [&](uint number)
  {
    const auto *field= static_cast<const Field_blob *>(table->field[number]);
    return size_t(field->offset(table->record[0])) == offset &&
           field->pack_length_no_ptr() == length_bytes && !field->is_null_in_record(record);
  };
  return std::any_of(table->s->blob_field, table->s->blob_field + table->s->blob_fields, is_it);
}

pkg_table_name pkg_table_name_of(const pkg_table *open)
{
  return pkg::name_of(pkg::table_of(open)->s);
}

uint32_t pkg_table_column_count(const pkg_table *open) { return pkg::table_of(open)->s->fields; }
