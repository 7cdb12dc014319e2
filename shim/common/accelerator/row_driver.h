// What both vendors do to have the server apply one row with Rust's candidates.
#pragma once

#include "common/vtable.h"

namespace pkg
{

// What a thread keeps between the rows of an event.
struct Serving
{
  Cursor cursor;
  pkg_records records;
  // In the second, a scan yields candidates. It is null if the table cannot be served.
  void **own_vtable, **serving_vtable;
  bool is_parallel;

  pkg_search *search;
  pkg_answer answer;
};

inline pkg_records records_of(TABLE *table, bool is_update)
{
  return {open_table_of(table),
          nullptr,
          table->record[0],
          table->record[1],
          table->s->reclength,
          nullptr,
          0,
          is_update};
}

inline pkg_answer ask_for_candidate(Serving &state, handler *file, pkg_row_facts facts)
{
  pkg_search *search= state.search;
  const uchar *rest= search->event->m_curr_row_end, *end= search->event->m_rows_end;
  state.records.rest= rest;
  state.records.rest_length= rest && rest < end ? size_t(end - rest) : 0;
  const Using_vtable own(file, state.own_vtable);
  state.answer= accelerator->next_candidate(search, &state.records, facts);
  search->count_reads(true);
  return state.answer;
}

inline int end_candidates(handler *) { return 0; }

// Tells Rust how many rows the server's own search has read.
template <typename Search> int search_as_stock(Serving &state, const THD *thd, Search search)
{
  state.cursor.close();
  const auto &status= thd->status_var;
  const auto walked= status.ha_read_next_count, scanned= status.ha_read_rnd_next_count;
  const int error= search();
  const auto rows_scanned= status.ha_read_rnd_next_count - scanned;
  accelerator->stock_searched(status.ha_read_next_count - walked + rows_scanned - !!rows_scanned);
  return error;
}

// Rust may wait for a row that a later transaction should not have taken.
inline int conclude_parallel_row(Serving &state, pkg_search &search)
{
  if (accelerator->row_applied(&search, &state.records))
    return 0;
  state.answer= PKG_FAILED;
  search.table->file->print_error(search.error, MYF(0));
  return search.error;
}

} // namespace pkg
