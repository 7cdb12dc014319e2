// Tells Rust where in its relay log an applier is, and what its table is like. Each vendor's
// following.cc includes it.
#pragma once

#include "common/accelerator/keys.h"
#include "common/chain.h"
#include "common/vtable.h"

namespace pkg
{

inline const pkg_lookahead_callbacks *lookahead;
inline std::atomic<bool> serves_keyed;

// Each vendor's following.cc has these. The place has no file if the event is from no relay log.
pkg_log_place place_of_event(const Rows_log_event *event);
uint32_t logged_columns_of(const Rows_log_event *event);
uint32_t search_key_of(const Rows_log_event *event);
bool has_foreign_keys(TABLE *table);
bool is_stored(const Field *field);
bool is_btree(const KEY &key);

inline pkg_applied_event *applied(Rows_log_event *event)
{
  return reinterpret_cast<pkg_applied_event *>(event);
}

inline const Rows_log_event *event_of(const pkg_applied_event *event)
{
  return reinterpret_cast<const Rows_log_event *>(event);
}

inline uint32_t key_number(uint key) { return key == MAX_KEY ? PKG_KEY_NONE : key; }

// Every row event asks this, so it comes first.
inline bool may_be_followed(const Rows_log_event *event)
{
  return event->m_table->s->primary_key == MAX_KEY || serves_keyed.load(std::memory_order_relaxed);
}

template <typename Context> int apply_and_report(Rows_log_event *event, Context context)
{
  using Apply= int(Rows_log_event *, Context);
  void *apply= vtable_of_class(event)[slot_of(&Rows_log_event::do_exec_row)];
  const int error= reinterpret_cast<Apply *>(apply)(event, context);
  lookahead->row_applied(applied(event));
  return error;
}

// The event keeps this vtable to its end, so that rows which nobody follows cost nothing.
template <typename Context> void follow(Rows_log_event *event, bool is_scheduled)
{
  if (!lookahead->event_begins(applied(event), is_scheduled))
    return;
  if (void **reporting= vtable_with(vtable_of(event),
                                    {{&Rows_log_event::do_exec_row, apply_and_report<Context>}}))
    vtable_of(event)= reporting;
}

} // namespace pkg

pkg_applied_event *pkg_search_event(pkg_search *search) { return pkg::applied(search->event); }

pkg_applied_facts pkg_applied_event_facts(const pkg_applied_event *applied)
{
  const Rows_log_event *event= pkg::event_of(applied);
  return {pkg::place_of_event(event),
          event->m_table_id,
          pkg::open_table_of(event->m_table),
          pkg::search_key_of(event),
          {event->m_rows_buf, size_t(event->m_rows_end - event->m_rows_buf)}};
}

pkg_logged_table pkg_applied_event_table(const pkg_applied_event *applied)
{
  const Rows_log_event *event= pkg::event_of(applied);
  TABLE *table= event->m_table;
  return {pkg::logged_columns_of(event),
          uint32_t(table->s->reclength),
          table->s->keys,
          pkg::key_number(table->s->primary_key),
          table->part_info != nullptr,
          pkg::has_foreign_keys(table)};
}

pkg_packing pkg_table_packing(const pkg_table *open, uint32_t number)
{
  const Field *field= pkg::table_of(open)->field[number];
  pkg_packing column{field->pack_length(), 0, {}};
  if (field->real_type() != MYSQL_TYPE_STRING)
    return column;
  column.length_bytes= 1 + (column.size > 255);
  if (const CHARSET_INFO *set= field->has_charset() ? field->charset() : nullptr)
    set->cset->fill(set, reinterpret_cast<char *>(column.padding), sizeof column.padding, ' ');
  return column;
}

pkg_key pkg_table_key(const pkg_table *open, uint32_t number)
{
  const KEY &key= pkg::table_of(open)->key_info[number];
  const auto is_stored= [](const KEY_PART_INFO &part) { return pkg::is_stored(part.field); };
  return {pkg::is_btree(key) &&
              std::all_of(key.key_part, key.key_part + key.user_defined_key_parts, is_stored),
          (key.flags & HA_NOSAME) != 0};
}

bool pkg_table_key_has_column(const pkg_table *open, uint32_t key, uint32_t column)
{
  return pkg::has_column(pkg::table_of(open)->key_info[key], column);
}

void pkg_lookahead_remove() { pkg::Chain::close(pkg::LOOKAHEAD); }
