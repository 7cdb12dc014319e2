// What Rust asks about an event.
#include "mariadb/accelerator/search.h"

#include <key.h>
#include <rpl_record.h>
#include <sql_base.h>

using namespace pkg;

namespace
{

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
  else if (table->versioned(VERS_TIMESTAMP))
    compat::extend_current_period(table, search->rgi);
  return true;
}

} // namespace

bool pkg::is_compared(const Rows_log_event *event, const Field *field)
{
  // If the source has no row_end, find_row looks for a current row.
  const TABLE *table= event->m_table;
  return is_comparable(field) && ((table->versioned() && field == table->vers_end_field()) ||
                                  (field->field_index < event->m_width &&
                                   bitmap_is_set(&event->m_cols, field->field_index)));
}

bool pkg_search_compares(const pkg_search *search, uint32_t number)
{
  return is_compared(search->event, search->table->field[number]);
}

bool pkg_search_cascades_into_table(const pkg_search *search)
{
  for (const TABLE *table= search->table->in_use->open_tables; table; table= table->next)
    if (table->s == search->table->s && table != search->table &&
        table->reginfo.lock_type >= TL_FIRST_WRITE)
      return true;
  return false;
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
