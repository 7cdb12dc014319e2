// What Rust asks about an event.
#include "mysql/accelerator/search.h"

#include <sql-common/json_dom.h>
#include <sql/current_thd.h>
#include <sql/key.h>
#include <sql/rpl_record.h>

using namespace pkg;

namespace
{

bool unpack(pkg_search *search, bool is_after_image)
{
  Rows_log_event *event= search->event;
  event->m_curr_row= search->next_image;
  event->m_curr_row_end= nullptr;
  const MY_BITMAP *columns= is_after_image ? &event->m_cols_ai : &event->m_cols;
  // An after-image may be a change to a JSON value, which can only be passed over.
  if (event->unpack_current_row(search->rli, columns, is_after_image, is_after_image) ||
      event->m_curr_row_end <= search->next_image)
    return false;
  search->next_image= event->m_curr_row_end;
  return true;
}

bool unpack_next_before_image(pkg_search *search)
{
  Rows_log_event *event= search->event;
  if (!search->next_image)
    search->next_image= event->m_curr_row;
  else if (event->get_general_type_code() == mysql::binlog::event::UPDATE_ROWS_EVENT &&
           !unpack(search, true))
    return false;
  prepare_record(search->table, &event->m_local_cols, false);
  return search->next_image < event->m_rows_end && unpack(search, false);
}

} // namespace

bool pkg::is_compared(const Rows_log_event *event, const Field *field)
{
  const MY_BITMAP *carried= &event->m_local_cols;
  return field->field_index() < carried->n_bits && bitmap_is_set(carried, field->field_index()) &&
         !field->is_virtual_gcol();
}

bool pkg_search_compares(const pkg_search *search, uint32_t number)
{
  return is_compared(search->event, search->table->field[number]);
}

// The server's hash scan compares documents by their text. Json_wrapper's own hash would take all
// integers past 2^53 that round to one double for the same.
uint64_t pkg_document_digest(const uint8_t *bytes, size_t length)
try
{
  if (!length)
    return 0;
  const Json_wrapper document(
      json_binary::parse_binary(reinterpret_cast<const char *>(bytes), length));
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text;
  const Silence silence(current_thd, true);
  if (document.to_string(&text, true, "pk_guard", [] {}))
    return 0;
  return std::hash<std::string_view>()({text.ptr(), text.length()});
}
catch (const std::bad_alloc &)
{
  return 0;
}

// A table that could is left to the server.
bool pkg_search_cascades_into_table(const pkg_search *) { return false; }

bool pkg_search_next_image(pkg_search *search)
{
  // The server raises each row's warnings and errors itself, when it gets there.
  const Silence silence(search->table->in_use, true);
  Rows_log_event *event= search->event;
  const uchar *const row= event->m_curr_row, *const row_end= event->m_curr_row_end;
  const bool is_unpacked= unpack_next_before_image(search);
  event->m_curr_row= row;
  event->m_curr_row_end= row_end;
  return is_unpacked;
}

uint64_t pkg_search_estimate_walk(pkg_search *search)
{
  TABLE *table= search->table;
  const uint number= search->event->m_key_index;
  const bool is_unpacked= pkg_search_next_image(search);
  search->next_image= nullptr;
  uchar value[MAX_KEY_LENGTH + 4 * MAX_REF_PARTS];
  if (!is_unpacked || number == MAX_KEY || table->key_info[number].key_length > sizeof value)
    return 0;
  const KEY *key= table->key_info + number;
  key_copy(value, table->record[0], key, 0);
  key_range first= {value, key->key_length, make_prev_keypart_map(key->user_defined_key_parts),
                    HA_READ_KEY_EXACT};
  key_range last= first;
  last.flag= HA_READ_AFTER_KEY;
  const ha_rows rows= table->file->records_in_range(number, &first, &last);
  return rows == HA_POS_ERROR ? 0 : rows;
}
