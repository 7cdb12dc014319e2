// Takes over the update and delete events that the server would apply by hash scan.
//
// That scan applies an event's rows in the table's order. We have the server apply them one by one
// instead, in the log's order. For each, the table's handler gets a copy of its vtable in which a
// scan yields Rust's candidates, and the server compares them as it would any row.
#include "mysql/accelerator/search.h"

#include "common/vtable.h"
#include "common/vtable_copy.h"
#include "mysql/accelerator/tracking.h"

extern void *UPDATE_VTABLE[] asm("_ZTV21Update_rows_log_event");
extern void *DELETE_VTABLE[] asm("_ZTV21Delete_rows_log_event");

const pkg_accelerator_callbacks *pkg::accelerator;

using namespace pkg;

namespace
{

// What a thread keeps between the rows of an event.
struct Applying
{
  void **event_vtable, **own_vtable, **serving_vtable;
  Cursor cursor;
  pkg_records records;
  bool has_documents;
  bool is_left_to_server;

  pkg_search *search;
  pkg_answer answer;
};

thread_local Applying applying;

// The hash scan does not keep the wanted row where Rust looks for it.
int begin_candidates(handler *file, bool)
{
  if (applying.has_documents)
    store_record(file->table, record[1]);
  return 0;
}

int next_candidate(handler *file, uchar *)
{
  Applying &state= applying;
  pkg_search *search= state.search;
  const uchar *rest= search->event->m_curr_row_end, *end= search->event->m_rows_end;
  state.records.rest= rest;
  state.records.rest_length= rest && rest < end ? size_t(end - rest) : 0;
  vtable_of(file)= state.own_vtable;
  // The hash scan compares every row, also one that it finds by a nullable unique key.
  state.answer= accelerator->next_candidate(search, &state.records, {false, false});
  vtable_of(file)= state.serving_vtable;
  search->count_reads(true);
  switch (state.answer)
  {
  case PKG_CANDIDATE:
    return 0;
  case PKG_NO_SUCH_ROW:
    return HA_ERR_END_OF_FILE;
  case PKG_FAILED:
    return search->error;
  default:
    return HA_ERR_GENERIC;
  }
}

int end_candidates(handler *) { return 0; }

void print_real_error(handler *file, int error, myf flags)
{
  vtable_of(file)= applying.own_vtable;
  if (applying.answer != PKG_USE_STOCK)
    file->print_error(error, flags);
  vtable_of(file)= applying.serving_vtable;
}

// The server's hash scan, over the current row alone.
int hash_scan_for_row(Rows_log_event *event, const Relay_log_info *rli)
{
  int error= event->do_hash_row(rli);
  const uchar *const row_end= event->m_curr_row_end;
  if (!error)
    error= event->do_scan_and_update(rli);
  event->m_curr_row_end= row_end;
  event->m_hash.deinit();
  event->m_distinct_keys.clear();
  return error;
}

int apply_with_candidates(Applying &state, pkg_search &search)
{
  Rows_log_event *event= search.event;
  handler *file= search.table->file;
  const uchar *const row= event->m_curr_row, *const row_end= event->m_curr_row_end;

  state.search= &search;
  state.answer= PKG_CANDIDATE;
  const uint key= std::exchange(event->m_key_index, MAX_KEY);
  vtable_of(file)= state.serving_vtable;
  // The plain scan is cheaper, but would take the JSON value 1 for 1.0.
  const int error= state.has_documents ? hash_scan_for_row(event, search.rli)
                                       : event->do_table_scan_and_update(search.rli);
  vtable_of(file)= state.own_vtable;
  event->m_key_index= key;

  if (state.answer == PKG_USE_STOCK)
  {
    // Nothing has changed and no error is raised, so the row can be applied from its start.
    event->m_curr_row= row;
    event->m_curr_row_end= row_end;
  }
  return error;
}

int apply_one_row(Rows_log_event *event, const Relay_log_info *rli)
{
  Applying &state= applying;
  TABLE *table= event->m_table;
  pkg_search search{event, rli, table, state.cursor};
  if (state.is_left_to_server)
    return event->do_hash_scan_and_update(rli);
  if (accelerator->serves_row(&search, &state.records) && state.serving_vtable)
  {
    const int error= apply_with_candidates(state, search);
    if (state.answer != PKG_USE_STOCK)
      return error;
  }
  else if (event->m_key_index == MAX_KEY || !accelerator->watches(id_of(table->s)))
  {
    // One scan for the rest of the event is better than one for each row.
    state.cursor.close();
    state.is_left_to_server= true;
    return event->do_hash_scan_and_update(rli);
  }

  state.cursor.close();
  const auto &walked= table->in_use->status_var.ha_read_next_count;
  const auto before= walked;
  const int error= hash_scan_for_row(event, rli);
  accelerator->stock_searched(walked - before);
  return error;
}

// In the place of do_exec_row, which the searches then call with the row found.
int apply_row(Rows_log_event *event, const Relay_log_info *rli)
{
  void **const ours= std::exchange(vtable_of(event), applying.event_vtable);
  event->m_rows_lookup_algorithm= Rows_log_event::ROW_LOOKUP_HASH_SCAN;
  const int error= apply_one_row(event, rli);
  vtable_of(event)= ours;
  return error;
}

int end_event(Rows_log_event *event, const Relay_log_info *rli, int error)
{
  Applying &state= applying;
  pkg_search search{event, rli, event->m_table, state.cursor};
  state.cursor.close();
  accelerator->end_event(&search, &state.records);
  vtable_of(event)= state.event_vtable;
  event->m_rows_lookup_algorithm= Rows_log_event::ROW_LOOKUP_HASH_SCAN;
  return event->do_after_row_operations(rli, error);
}

void **serving_vtable_for(Engine engine, const TABLE *table)
{
  if (engine == Engine::OTHER || !track_writes(engine, table->file))
    return nullptr;
  return vtable_with(
      vtable_of(table->file),
      {{slot_of(&handler::rnd_init), reinterpret_cast<void *>(begin_candidates)},
       {slot_of(&handler::rnd_next), reinterpret_cast<void *>(next_candidate)},
       {slot_of(&handler::rnd_end), reinterpret_cast<void *>(end_candidates)},
       {slot_of(&handler::print_error), reinterpret_cast<void *>(print_real_error)}});
}

// The event gets a vtable of its own, so that it ends as it began even if UNINSTALL comes between.
void take_over(Rows_log_event *event)
{
  TABLE *table= event->m_table;
  const std::span fields(table->field, table->s->fields);
  const auto compares= [event](const Field *field) { return is_compared(event, field); };
  const auto is_document= [&](const Field *field)
  { return field->type() == MYSQL_TYPE_JSON && compares(field); };
  void **row_by_row= vtable_with(
      vtable_of(event),
      {{slot_of(&Rows_log_event::do_exec_row), reinterpret_cast<void *>(apply_row)},
       {slot_of(&Rows_log_event::do_after_row_operations), reinterpret_cast<void *>(end_event)}});
  if (!row_by_row || std::ranges::none_of(fields, compares))
    return;

  const Engine engine= engine_of(table);
  const bool is_update= event->get_general_type_code() == mysql::binlog::event::UPDATE_ROWS_EVENT;
  Applying &state= applying= {};
  state.event_vtable= std::exchange(vtable_of(event), row_by_row);
  state.own_vtable= vtable_of(table->file);
  state.serving_vtable= serving_vtable_for(engine, table);
  state.cursor.engine= engine;
  state.records= {table->record[0], table->record[1], table->s->reclength, nullptr, 0, is_update};
  state.has_documents= std::ranges::any_of(fields, is_document);
  // As for an insert, the server then calls do_exec_row for each row, with no search of its own.
  event->m_rows_lookup_algorithm= Rows_log_event::ROW_LOOKUP_NOT_NEEDED;

  pkg_event_facts facts{};
  facts.table= id_of(table->s);
  facts.transaction= transaction_of(table->in_use);
  facts.transactional= facts.resumable= engine != Engine::MYISAM;
  // Under LOCK TABLES, this connection could write through a MERGE table between two events.
  facts.addressable= state.serving_vtable && (facts.transactional || !table->pos_in_locked_tables);
  facts.stock_way= event->m_key_index == MAX_KEY ? PKG_STOCK_SCAN : PKG_STOCK_WALK;
  facts.has_whole_rows= std::ranges::all_of(
      fields, [&](const Field *field) { return compares(field) || field->is_virtual_gcol(); });
  accelerator->begin_event(&facts);
}

template <typename Event, void **vtable> struct EventHook
{
  static inline Hook<int(Rows_log_event *, const Relay_log_info *)> hook;

  static int begin_event(Rows_log_event *event, const Relay_log_info *rli)
  {
    const int error= hook.original(event, rli);
    if (!error && event->m_rows_lookup_algorithm == Rows_log_event::ROW_LOOKUP_HASH_SCAN)
      take_over(event);
    return error;
  }

  // With virtual bases the header is longer, but it always ends with the type information.
  static bool install()
  {
    void **const limit= vtable + 2 * VTABLE_HEADER;
    void **type= std::find(vtable, limit, &typeid(Event));
    return type != limit &&
           hook.install(type + 1 + slot_of(&Rows_log_event::do_before_row_operations), begin_event);
  }
};

using Updates= EventHook<Update_rows_log_event, UPDATE_VTABLE>;
using Deletes= EventHook<Delete_rows_log_event, DELETE_VTABLE>;

} // namespace

bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks)
{
  accelerator= callbacks;
  allow_tracking();
  return Updates::install() && Deletes::install();
}

void pkg_accelerator_remove()
{
  Updates::hook.remove();
  Deletes::hook.remove();
  stop_tracking();
}
