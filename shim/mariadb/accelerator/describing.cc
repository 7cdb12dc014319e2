// What Rust asks about an event and its table.
#include "mariadb/accelerator/search.h"

#include <rpl_record.h>
#include <sql_base.h>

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

bool pkg_search_transaction_has_written(const pkg_search *search)
{
  const THD *thd= search->table->in_use;
  const Ha_trx_info *scopes= thd->ha_data[search->table->file->partition_ht()->slot].ha_info;
  const auto has_written= [](const Ha_trx_info &scope)
  { return scope.is_started() && scope.is_trx_read_write(); };
  // The statement, then the transaction.
  return has_written(scopes[0]) || has_written(scopes[1]);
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
