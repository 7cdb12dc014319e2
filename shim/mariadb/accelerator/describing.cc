// What Rust asks about an event and its table.
#include "mariadb/accelerator/search.h"

#include <key.h>
#include <rpl_record.h>
#include <sql_base.h>

#include "mariadb/accelerator/innodb.h"

using namespace pkg;

namespace
{

pkg_bits bits(const TABLE *table, const uchar *byte, uint mask)
{
  return {mask ? uint32_t(byte - table->record[0]) : 0, uint16_t(mask)};
}

bool unpack(pkg_search *search, const MY_BITMAP *columns)
{
  const Rows_log_event *event= search->event;
  const uchar *image= search->next_image;
  ulong source_length;
  return !unpack_row(search->rgi, search->table, event->m_width, image, columns,
                     &search->next_image, &source_length, event->m_rows_end) &&
         search->next_image > image;
}

// Leaves in the record what find_row would look for.
bool unpack_next_before_image(pkg_search *search)
{
  Rows_log_event *event= search->event;
  TABLE *table= search->table;
  if (!search->next_image)
    search->next_image= event->m_curr_row;
  else if (event->get_general_type_code() == UPDATE_ROWS_EVENT &&
           !unpack(search, &event->m_cols_ai))
    return false;

  restore_record(table, s->default_values);
  if (search->next_image >= event->m_rows_end || !unpack(search, &event->m_cols))
    return false;
  if (table->versioned() && table->vers_end_field()->val_int() == 0)
    table->vers_end_field()->set_max();
#if MYSQL_VERSION_ID >= 110500
  else if (table->versioned(VERS_TIMESTAMP))
    table->vers_fix_old_timestamp(search->rgi);
#endif
  return true;
}

} // namespace

bool pkg::is_compared(const Rows_log_event *event, const Field *field)
{
  const TABLE *table= event->m_table;
  if (field->vcol_info)
    return false;
  if (table->versioned() && field->vers_sys_field())
  {
    // InnoDB writes transaction ids itself, out of our sight.
    if (table->s->primary_key < MAX_KEY || table->versioned(VERS_TRX_ID))
      return false;
    // If the source has no row_end, find_row looks for a current row.
    if (field == table->vers_end_field())
      return true;
  }
  return field->field_index < event->m_width && bitmap_is_set(&event->m_cols, field->field_index);
}

pkg_table_name pkg_search_table_name(const pkg_search *search) { return name_of(search->table->s); }

uint32_t pkg_search_column_count(const pkg_search *search) { return search->table->s->fields; }

pkg_column pkg_search_column(const pkg_search *search, uint32_t number)
{
  const TABLE *table= search->table;
  const Field *field= table->field[number];
  pkg_column column= {uint32_t(field->ptr - table->record[0]),
                      PKG_FIXED,
                      field->pack_length(),
                      bits(table, field->null_ptr, field->null_ptr ? field->null_bit : 0),
                      {0, 0},
                      is_compared(search->event, field)};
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

void pkg_search_mark_cascaded(const pkg_search *search, bool *columns)
{
  TABLE *table= search->table;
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

bool pkg_search_cascades_into_table(const pkg_search *search)
{
  for (const TABLE *table= search->table->in_use->open_tables; table; table= table->next)
    if (table->s == search->table->s && table != search->table &&
        table->reginfo.lock_type >= TL_FIRST_WRITE)
      return true;
  return false;
}

pkg_writers pkg_search_writers(const pkg_search *search)
{
  const Partitions partitions(search->table);
  pkg_writers writers{};
  for (uint number= 0; number < partitions.count(); number++)
    innodb::add_writers(partitions[number], writers);
  return writers;
}

uint64_t pkg_search_estimate_rows(pkg_search *search)
{
  handler *file= search->table->file;
  return file->info(HA_STATUS_VARIABLE | HA_STATUS_NO_LOCK) ? 0 : file->stats.records;
}

bool pkg_search_next_image(pkg_search *search)
{
  // The server raises each row's warnings and errors itself, when it gets there.
  THD *thd= search->table->in_use;
  Dummy_error_handler silence;
  SuppliedColumns supplied(search->table);
  thd->push_internal_handler(&silence);
  const bool is_unpacked= unpack_next_before_image(search);
  thd->pop_internal_handler();
  supplied.restore();
  return is_unpacked;
}

uint64_t pkg_search_estimate_walk(pkg_search *search)
{
  Rows_log_event *event= search->event;
  const bool is_unpacked= pkg_search_next_image(search);
  search->next_image= nullptr;
  if (!is_unpacked || !search->key || !event->m_key)
    return 0;
  key_copy(event->m_key, search->table->record[0], search->key, 0);
  const key_range first= {event->m_key, search->key->key_length,
                          make_prev_keypart_map(search->key->user_defined_key_parts),
                          HA_READ_KEY_EXACT};
  key_range last= first;
  last.flag= HA_READ_AFTER_KEY;
  page_range pages= unused_page_range;
  const ha_rows rows= search->table->file->records_in_range(event->m_key_nr, &first, &last, &pages);
  return rows == HA_POS_ERROR ? 0 : rows;
}
