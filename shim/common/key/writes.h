// What both vendors do around a write to a table with a generated key.
#pragma once

#include <algorithm>
#include <string_view>

#include "common/key/column.h"

namespace pkg::key
{

// The engine is done with the statement's rows, and the server has yet to report an id. It would
// take the first that was generated, or else the column's last value. False for any other table.
inline bool forget_insert_id(TABLE *table)
{
  if (!column_of(table))
    return false;
  table->in_use->first_successful_insert_id_in_cur_stmt= 0;
  if (table->next_number_field)
    table->next_number_field->reset();
  return true;
}

// Otherwise one more field could be taken from the next line.
inline bool has_distinct_terminators(const String &of_field, const String &of_line)
{
  const size_t shorter= std::min(of_field.length(), of_line.length());
  return std::string_view(of_field.ptr(), shorter) != std::string_view(of_line.ptr(), shorter);
}

// The table's record holds the line's other fields. True on error.
inline bool check_long_line(TABLE *table, bool surplus_is_empty, bool has_bad_value)
{
  THD *thd= table->in_use;
  auto *columns= allocate<pkg_text>(thd, table->s->fields);
  if (!columns)
    return true;
  pkg_long_line line{name_of(table->s), columns, 0, 0, {}, false, has_bad_value, surplus_is_empty};
  Field *first= nullptr;
  for (Field **field= table->field; *field; field++)
  {
    if (!is_invisible(*field) && !first)
      first= *field;
    if (!is_invisible(*field) || *field == table->found_next_number_field)
      columns[line.column_count++]= text((*field)->field_name);
  }
  if (!first)
    return false;
  StringBuffer<STRING_BUFFER_USUAL_SIZE> buffer;
  const String *value= first->val_str(&buffer);
  line.first_value= {value->ptr(), value->length()};
  line.first_is_text= first->has_charset() && first->charset()->mbminlen == 1;
  line.counter= table->file->info(HA_STATUS_AUTO) ? 0 : table->file->stats.auto_increment_value;
  if (!rust->may_carry_key(&line))
    return false;
  // In strict mode, a shifted value has raised an error that explains nothing.
  thd->clear_error();
  rust->refuse_file(session_of(thd), &line);
  return true;
}

// `columns` counts those that an event would have. True on error.
template <typename Source>
bool check_event(TABLE *table, uint key_place, uint columns, const Source &source)
{
  THD *thd= table->in_use;
  const size_t source_count= source.size();
  auto *own= allocate<pkg_logged_column>(thd, columns + source_count);
  if (!own)
    return true;
  for (uint i= 0; i < columns; i++)
    own[i]= {uint8_t(table->field[i]->binlog_type()), may_be_null(table->field[i])};
  for (uint i= 0; i < source_count; i++)
    own[columns + i]= {uint8_t(source.binlog_type(i)), bool(source.maybe_null(i))};
  const pkg_event_target target{name_of(table->s), text(table->field[key_place]->field_name),
                                key_place,         own,
                                own + columns,     columns,
                                source_count};
  return rust->refuses_event(session_of(thd), &target);
}

} // namespace pkg::key
