// Takes over the update and delete events that the server would apply by hash scan.
//
// That scan applies an event's rows in the table's order. We have the server apply them one by one
// instead, in the log's order. For each, the table's handler gets a copy of its vtable in which a
// scan yields Rust's candidates, and the server compares them as it would any row.
//
// MySQL 8.0 can be told to use no hash scan. It then searches for each row by itself, and we take
// over those events in the same way.
#include "mysql/accelerator/search.h"

#include <sql/rpl_mta_submode.h>
#include <sql/rpl_rli_pdb.h>

#include "mysql/accelerator/tracking.h"
#include "mysql/server/stock_lookup.h"

#include "common/accelerator/row_driver.h"

const pkg_accelerator_callbacks *pkg::accelerator;

using namespace pkg;

namespace
{

// A row that was not found. The server looks for all of them together at the end of the event. So,
// as on a stock replica, they cost one scan, and the error comes after the other rows are applied.
struct Missing_row
{
  const uchar *image;
  Missing_row *next;
};

struct Applying : Serving
{
  void **event_vtable;
  // The search that the server had chosen.
  uint stock_search;
  // The index that it would walk for each row, if it uses no hash scan.
  const KEY *walked_index;
  bool has_documents;
  bool is_left_to_server;
  Missing_row *first_missing, *last_missing;
};

thread_local Applying applying;

bool uses_hash_scan(const Applying &state)
{
  return !PKG_HAS_CHOICE_OF_SEARCH || state.stock_search == Rows_log_event::ROW_LOOKUP_HASH_SCAN;
}

// A walk takes the row that has the wanted values in a unique index, and compares no others. The
// hash scan compares every row.
bool is_taken_unseen(const KEY *key, const TABLE *table)
{
  const auto is_null= [table](const KEY_PART_INFO &part)
  { return table->field[part.fieldnr - 1]->is_null_in_record(table->record[1]); };
  return key && (key->flags & HA_NOSAME) &&
         none_of(Span(key->key_part, key->user_defined_key_parts), is_null);
}

// The hash scan does not keep the wanted row where Rust looks for it.
int begin_candidates(handler *file, bool)
{
  if (applying.has_documents)
    store_record(file->table, record[1]);
  return 0;
}

int next_candidate(handler *file, uchar *)
{
  const bool has_unique_key= is_taken_unseen(applying.walked_index, file->table);
  switch (ask_for_candidate(applying, file, {has_unique_key, false}))
  {
  case PKG_CANDIDATE:
    return 0;
  case PKG_NO_SUCH_ROW:
    return HA_ERR_END_OF_FILE;
  case PKG_FAILED:
    return applying.search->error;
  default:
    return HA_ERR_GENERIC;
  }
}

bool is_left_unread(pkg_answer answer) { return answer == PKG_USE_STOCK || answer == PKG_MISSED; }

void print_real_error(handler *file, int error, myf flags)
{
  const Using_vtable own(file, applying.own_vtable);
  if (!is_left_unread(applying.answer))
    file->print_error(error, flags);
}

void forget_hashed_rows(Rows_log_event *event)
{
  event->m_hash.deinit();
  event->m_distinct_keys.clear();
}

// The server's hash scan, over the current row alone. Without `searches`, it only passes the row.
int hash_scan_for_row(Rows_log_event *event, const Relay_log_info *rli, bool searches= true)
{
  int error= event->do_hash_row(rli);
  const uchar *const row_end= event->m_curr_row_end;
  if (!error && searches)
  {
    // Along an index the scan would forgive a missing row, which the end of the event has to do.
    const ulong mode= std::exchange(event->rbr_exec_mode, RBR_EXEC_MODE_STRICT);
    error= event->do_scan_and_update(rli);
    event->rbr_exec_mode= mode;
    // replica_skip_errors cannot be turned off like that.
    if (!error && !event->m_hash.is_empty())
      error= HA_ERR_KEY_NOT_FOUND;
  }
  event->m_curr_row_end= row_end;
  forget_hashed_rows(event);
  return error;
}

int note_missing(Applying &state, THD *thd, const uchar *image)
{
  auto *row= new (thd->mem_root) Missing_row{image, nullptr};
  if (!row)
    return HA_ERR_OUT_OF_MEM;
  (state.last_missing ? state.last_missing->next : state.first_missing)= row;
  state.last_missing= row;
  return 0;
}

int search_for_missing(Applying &state, Rows_log_event *event, const Relay_log_info *rli)
{
  int error= 0;
  forget_hashed_rows(event);
  for (const Missing_row *row= state.first_missing; row && !error; row= row->next)
  {
    event->m_curr_row= row->image;
    error= event->do_hash_row(rli);
  }
  if (!error)
    error= event->do_scan_and_update(rli);
  event->handle_idempotent_and_ignored_errors(rli, &error);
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
  const Using_vtable serving(file, state.serving_vtable);
  // The plain scan is cheaper, but would take the JSON value 1 for 1.0.
  const int error= state.has_documents ? hash_scan_for_row(event, search.rli)
                                       : event->do_table_scan_and_update(search.rli);
  event->m_key_index= key;

  if (is_left_unread(state.answer))
  {
    // Nothing has changed and no error is raised, so the row can be applied from its start.
    event->m_curr_row= row;
    event->m_curr_row_end= row_end;
  }
  return error;
}

int search_for_row(const Applying &state, const pkg_search &search)
{
  return state.walked_index ? search.event->do_index_scan_and_update(search.rli)
                            : search.event->do_table_scan_and_update(search.rli);
}

int apply_as_stock(Applying &state, pkg_search &search)
{
  THD *thd= search.table->in_use;
  if (!uses_hash_scan(state))
    return search_as_stock(state, thd, [&] { return search_for_row(state, search); });
  const uchar *const image= search.event->m_curr_row;
  const int error=
      search_as_stock(state, thd, [&] { return hash_scan_for_row(search.event, search.rli); });
  const bool is_missing=
      (error == HA_ERR_KEY_NOT_FOUND || error == HA_ERR_END_OF_FILE) && !thd->killed &&
      (!thd->is_error() || thd->get_stmt_da()->mysql_errno() == ER_KEY_NOT_FOUND);
  if (!is_missing)
    return error;
  thd->clear_error();
  thd->get_stmt_da()->reset_condition_info(thd);
  return note_missing(state, thd, image);
}

int apply_by_route(Applying &state, pkg_search &search, pkg_route route)
{
  if (route != PKG_ROUTE_CANDIDATES)
    return apply_as_stock(state, search);
  const uchar *const image= search.event->m_curr_row;
  const int error= apply_with_candidates(state, search);
  if (state.answer != PKG_MISSED || !uses_hash_scan(state))
    return is_left_unread(state.answer) ? apply_as_stock(state, search) : error;
  const int unreadable= hash_scan_for_row(search.event, search.rli, false);
  return unreadable ? unreadable : note_missing(state, search.table->in_use, image);
}

int apply_one_row(Rows_log_event *event, const Relay_log_info *rli)
{
  Applying &state= applying;
  pkg_search search{{event->m_table, state.cursor}, event, rli};
  state.records.reader= &search;
  const pkg_route route= state.is_left_to_server ? PKG_ROUTE_STOCK_FOR_REST
                                                 : accelerator->route_row(&search, &state.records);
  if (route == PKG_ROUTE_STOCK_FOR_REST)
  {
    state.cursor.close();
    state.is_left_to_server= true;
    return event->do_hash_scan_and_update(rli);
  }
  const int error= apply_by_route(state, search, route);
  return error || !state.is_parallel ? error : conclude_parallel_row(state, search);
}

// In the place of do_exec_row, which the searches then call with the row found.
int apply_row(Rows_log_event *event, const Relay_log_info *rli)
{
  const Using_vtable own(event, applying.event_vtable);
  event->m_rows_lookup_algorithm= applying.stock_search;
  return apply_one_row(event, rli);
}

int end_event(Rows_log_event *event, const Relay_log_info *rli, int error)
{
  Applying &state= applying;
  pkg_search search{{event->m_table, state.cursor}, event, rli};
  state.records.reader= &search;
  state.cursor.close();
  vtable_of(event)= state.event_vtable;
  event->m_rows_lookup_algorithm= state.stock_search;
  if (!error && state.first_missing)
    error= search_for_missing(state, event, rli);
  accelerator->end_event(&search, &state.records);
  return event->do_after_row_operations(rli, error);
}

void **serving_vtable_for(Engine engine, const TABLE *table)
{
  if (engine == Engine::OTHER || !track_writes(engine, table->file))
    return nullptr;
  return vtable_with(vtable_of(table->file), {{&handler::rnd_init, begin_candidates},
                                              {&handler::rnd_next, next_candidate},
                                              {&handler::rnd_end, end_candidates},
                                              {&handler::print_error, print_real_error}});
}

// The event gets a vtable of its own, so that it ends as it began even if UNINSTALL comes between.
void take_over(Rows_log_event *event)
{
  TABLE *table= event->m_table;
  const Span fields(table->field, table->s->fields);
  const auto compares= [event](const Field *field) { return is_compared(event, field); };
  const auto is_document= [&](const Field *field)
  { return field->type() == MYSQL_TYPE_JSON && compares(field); };
  void **row_by_row=
      vtable_with(vtable_of(event), {{&Rows_log_event::do_exec_row, apply_row},
                                     {&Rows_log_event::do_after_row_operations, end_event}});
  if (!row_by_row || none_of(fields, compares))
    return;

  THD *thd= table->in_use;
  Engine engine= engine_of(table);
  if (engine != Engine::OTHER && engine != Engine::MYISAM &&
      !is_transaction_recognized(table->file, thd))
    engine= Engine::OTHER;
  const bool is_update= event->get_general_type_code() == mysql::binlog::event::UPDATE_ROWS_EVENT;
  Applying &state= applying= {};
  state.event_vtable= std::exchange(vtable_of(event), row_by_row);
  state.own_vtable= vtable_of(table->file);
  state.serving_vtable= serving_vtable_for(engine, table);
  state.cursor.engine= engine;
  state.records= records_of(table, is_update);
  state.stock_search= event->m_rows_lookup_algorithm;
  if (state.stock_search == Rows_log_event::ROW_LOOKUP_INDEX_SCAN)
    state.walked_index= event->m_key_info;
  state.has_documents= uses_hash_scan(state) && any_of(fields, is_document);
  // As for an insert, the server then calls do_exec_row for each row, with no search of its own.
  event->m_rows_lookup_algorithm= Rows_log_event::ROW_LOOKUP_NOT_NEEDED;

  pkg_event_facts facts{};
  facts.definition= state.records.table.definition;
  facts.transaction= transaction_of(thd);
  Slave_worker *worker= is_mts_worker(thd) ? get_thd_worker(thd) : nullptr;
  state.is_parallel= worker && worker->get_commit_order_manager();
  if (state.is_parallel)
  {
    facts.commit_stream= uintptr_t(worker->c_rli);
    facts.commit_sequence= worker->sequence_number();
  }
  facts.is_xa= !thd->get_transaction()->xid_state()->has_state(XID_STATE::XA_NOTR);
  facts.locks_rows= engine != Engine::MYISAM;
  facts.stock_batches= uses_hash_scan(state);
  // Under LOCK TABLES, this connection could write through a MERGE table between two events.
  facts.addressable= state.serving_vtable && (facts.locks_rows || !table->pos_in_locked_tables);
  facts.stock_search= event->m_key_index == MAX_KEY ? PKG_STOCK_SCAN : PKG_STOCK_WALK;
  facts.has_whole_rows= all_of(fields, [&](const Field *field)
                               { return compares(field) || field->is_virtual_gcol(); });
  accelerator->begin_event(&facts);
}

// A table is left alone if its events carry a unique key, even where the server is told not to use
// that. So is an engine that cannot be scanned in step with its writes, such as BLACKHOLE.
bool lacks_unique_key(const Rows_log_event *event)
{
  const uint search= event->m_rows_lookup_algorithm;
  if (!PKG_HAS_CHOICE_OF_SEARCH)
    return search == Rows_log_event::ROW_LOOKUP_HASH_SCAN;
  const TABLE *table= event->m_table;
  const auto is_carried= [event](const KEY_PART_INFO &part)
  { return bitmap_is_set(&event->m_local_cols, part.fieldnr - 1); };
  for (uint number= 0; number < table->s->keys; number++)
    if (const KEY &key= table->key_info[number];
        lookup_by(table, number) == PKG_BY_UNIQUE_INDEX &&
        all_of(Span(key.key_part, key.user_defined_key_parts), is_carried))
      return false;
  return search != Rows_log_event::ROW_LOOKUP_UNDEFINED &&
         !(table->file->ha_table_flags() & HA_READ_OUT_OF_SYNC);
}

template <typename Event> int begin_event(Rows_log_event *event, const Relay_log_info *rli)
{
  const int error= hooks::begin_rows<Event>.pass(ACCELERATOR, event, rli);
  if (!error && lacks_unique_key(event))
    take_over(event);
  return error;
}

} // namespace

// STOP REPLICA lets MySQL's workers finish their transactions, so only a KILL ends a search.
bool pkg_search_checkpoint(pkg_search *search, bool is_waiting, bool)
{
  THD *thd= search->table->in_use;
  search->count_reads(false);
  thd->set_proc_info(is_waiting ? AWAITING_INDEX : INDEXING);
  if (thd->killed)
    search->error= HA_ERR_QUERY_INTERRUPTED;
  return search->error != HA_ERR_QUERY_INTERRUPTED;
}

bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks)
{
  accelerator= callbacks;
  open_part(ACCELERATOR);
  return hooks::begin_rows<Update_rows_log_event>.subscribe(ACCELERATOR,
                                                            begin_event<Update_rows_log_event>) &&
         hooks::begin_rows<Delete_rows_log_event>.subscribe(ACCELERATOR,
                                                            begin_event<Delete_rows_log_event>);
}

void pkg_accelerator_remove() { hooks::close_part(ACCELERATOR); }
