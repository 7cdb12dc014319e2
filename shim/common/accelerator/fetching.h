// Brings the pages of a row and of its entries in secondary indexes into the buffer pool. Each
// vendor's fetching.cc includes it.
#pragma once

#include <myisampack.h>

#include "common/accelerator/build_session.h"
#include "common/accelerator/keys.h"

namespace pkg
{

// Each vendor's fetching.cc has these.
// With those of the primary key that InnoDB appends.
uint extended_parts(const KEY &key);
bool has_row_ids(TABLE *table);
// Whether the partitioning expression needs nothing but the record.
bool can_tell_partition(const partition_info *partitions);
const st_plugin_int *innodb_plugin();
const SHOW_VAR *innodb_status();

inline bool describe_entry(pkg_builder *builder, uint number, bool is_whole,
                           pkg_builder::Entry &entry)
{
  TABLE *table= builder->reader.table;
  if (number >= table->s->keys || !pkg_table_key(open_table_of(table).table, number).is_plain)
    return false;
  const KEY &key= table->key_info[number];
  entry.key= number;
  entry.length= length_of_parts(key, is_whole ? extended_parts(key) : key.user_defined_key_parts);
  uint32 partition= 0;
  longlong function_value;
  partition_info *partitions= table->part_info;
  if (entry.length + sizeof(Place) > sizeof entry.value ||
      (partitions && (!can_tell_partition(partitions) ||
                      partitions->get_partition_id(partitions, &partition, &function_value))))
    return false;
  entry.partition= partition;
  key_copy(entry.value, table->record[0], &key, entry.length);
  return true;
}

// MySQL's engines count each read.
class Uncounted
{
public:
  explicit Uncounted(THD *thd) : m_count(thd->status_var.ha_read_key_count), m_before(m_count) {}
  ~Uncounted() { m_count= m_before; }

private:
  decltype(THD::status_var.ha_read_key_count) &m_count, m_before;
};

inline bool fetch(pkg_builder *builder, const pkg_builder::Entry &entry)
{
  const Uncounted uncounted(builder->thd);
  builder->cursor.close();
  return !read_by_key(builder->reader.table, entry.partition, entry.key,
                      {entry.value, entry.length}, builder->fetched);
}

} // namespace pkg

void pkg_fetch_clear(pkg_builder *builder)
{
  restore_record(builder->reader.table, s->default_values);
  builder->fetched= pkg::NO_PLACE;
  builder->entries.clear();
}

void pkg_fetch_set(pkg_builder *builder, uint32_t number, pkg_bytes value)
{
  TABLE *table= builder->reader.table;
  if (number >= table->s->fields)
    return;
  Field *field= table->field[number];
  if (!value.data)
    return field->set_null();
  field->set_notnull();
  const pkg_column column= pkg_table_column(pkg::open_table_of(table).table, number);
  uchar *place= table->record[0] + column.offset;
  if (column.storage == PKG_FIXED)
    return void(memcpy(place, value.data, std::min<size_t>(value.length, column.length)));

  // Only a key's prefix of a BLOB matters, and the record must not point into the event.
  const bool is_blob= column.storage != PKG_VARYING;
  const size_t room= !is_blob                            ? field->pack_length() - column.length
                     : pkg::is_in_any_key(table, number) ? MAX_KEY_LENGTH
                                                         : 0;
  uint64_t length= std::min(value.length, room);
  const void *copy= is_blob && length ? builder->thd->memdup(value.data, length) : nullptr;
  if (is_blob)
    memcpy(place + column.length, &copy, sizeof copy);
  else
    memcpy(place + column.length, value.data, length);
  uchar length_bytes[sizeof length];
  int8store(length_bytes, is_blob && !copy ? 0 : length);
  memcpy(place, length_bytes, column.length);
}

bool pkg_fetch_row_at(pkg_builder *builder, pkg_position position)
{
  const pkg_table *table= pkg::open_table_of(builder->reader.table).table;
  if (!pkg::has_row_ids(builder->reader.table) ||
      pkg::partition_of(position) >= pkg_table_store_count(table))
    return false;
  const pkg::Uncounted uncounted(builder->thd);
  pkg_reader uncounted_reader{builder->reader.table, builder->cursor};
  const bool is_there= pkg_reader_read_at(&uncounted_reader, position).status == PKG_READ_ROW;
  builder->fetched= is_there ? position : pkg::NO_PLACE;
  return is_there;
}

bool pkg_fetch_row_by(pkg_builder *builder, uint32_t key)
{
  pkg_builder::Entry entry;
  return pkg::describe_entry(builder, key, false, entry) && pkg::fetch(builder, entry);
}

// Entries with one value lie in the order of their rows. A new row's id is above all others.
void pkg_fetch_note_entry(pkg_builder *builder, uint32_t number)
try
{
  constexpr uint ROW_ID_BYTES= 6;
  TABLE *table= builder->reader.table;
  pkg_builder::Entry &entry= builder->entries.emplace_back();
  if (!pkg::describe_entry(builder, number, true, entry))
    return builder->entries.pop_back();
  if (pkg::has_row_ids(table) && !(table->key_info[number].flags & HA_NOSAME))
  {
    mi_int6store(entry.value + entry.length, pkg::place_of(builder->fetched));
    entry.length+= ROW_ID_BYTES;
  }
}
catch (const std::bad_alloc &)
{
}

// A read frees the BLOBs of the last one, so all entries are described first.
void pkg_fetch_entries(pkg_builder *builder)
{
  for (const pkg_builder::Entry &entry : builder->entries)
    pkg::fetch(builder, entry);
  builder->entries.clear();
}

pkg_buffer_pool pkg_innodb_buffer_pool()
{
  pkg_buffer_pool pool{};
  for (const SHOW_VAR *it= pkg::innodb_status(); it && it->name; it++)
  {
    const auto value= [it] { return *reinterpret_cast<const volatile size_t *>(it->value); };
    if (!strcmp(it->name, "buffer_pool_pages_total"))
      pool.pages= value();
    else if (!strcmp(it->name, "buffer_pool_reads"))
      pool.reads= value();
  }
  return pool;
}

pkg_text pkg_innodb_change_buffering()
{
  struct Choice
  {
    MYSQL_PLUGIN_VAR_HEADER;
    const volatile ulong *value;
    ulong default_value;
    const TYPELIB *names;
  };
  // MySQL puts the plugin's name before that of each variable.
  static const Choice *const setting= []() -> const Choice *
  {
    for (auto **it= pkg::innodb_plugin()->plugin->system_vars; it && *it; it++)
      if (const auto *choice= reinterpret_cast<const Choice *>(*it);
          !strcmp(choice->name, "change_buffering") ||
          !strcmp(choice->name, "innodb_change_buffering"))
        return choice;
    return nullptr;
  }();
  const char *name= setting ? setting->names->type_names[*setting->value] : "none";
  return {name, strlen(name)};
}
