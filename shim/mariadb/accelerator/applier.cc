// Hooks the applying of one row of an update or delete event.
//
// For that one call, the table's handler gets a copy of its vtable in which a scan yields Rust's
// candidates, and the event's index is hidden. find_row then compares each as it would any row.
#include "mariadb/accelerator/search.h"

#include <slave.h>

#include "common/vtable.h"
#include "common/vtable_copy.h"
#include "mariadb/accelerator/innodb.h"
#include "mariadb/accelerator/tracking.h"
#include "mariadb/accelerator/transactions.h"
#include "mariadb/row_events.h"

const pkg_accelerator_callbacks *pkg::accelerator;

using namespace pkg;

namespace
{

using Apply= int(Rows_log_event *, rpl_group_info *);

// What a thread keeps between the rows of an event. It starts at any row, so a plugin that is
// installed in the middle of an event helps from the next one.
struct Applying
{
  const Rows_log_event *event;
  const uchar *next_row;
  query_id_t query_id;
  Cursor cursor;
  pkg_records records;
  void **own_vtable, **serving_vtable;
  bool is_parallel;

  pkg_search *search;
  pkg_answer answer;
  bool was_stopped;
};

thread_local Applying applying;

bool uses_whole_key([[maybe_unused]] const Rows_log_event *event, [[maybe_unused]] const KEY *key)
{
#if PKG_COMPARES_SUPPLIED_COLUMNS
  return event->m_usable_key_parts == key->user_defined_key_parts;
#else
  return true;
#endif
}

bool has_unique_key(const Rows_log_event *event)
{
  const KEY *key= event->m_key_info;
  if (key && (key->flags & (HA_NOSAME | HA_NULL_PART_KEY)) == HA_NOSAME &&
      uses_whole_key(event, key))
    return true;
  const TABLE *table= event->m_table;
  return !PKG_COMPARES_SUPPLIED_COLUMNS && table->s->primary_key < MAX_KEY &&
         (table->file->ha_table_flags() & HA_PRIMARY_KEY_REQUIRED_FOR_POSITION);
}

pkg_stock_search stock_search_of(const Rows_log_event *event)
{
  const KEY *key= event->m_key_info;
  if (!key)
    return PKG_STOCK_SCAN;
  // Where the server compares whole rows, equal rows have equal keys.
  if (!PKG_COMPARES_SUPPLIED_COLUMNS)
    return PKG_STOCK_WALK;
  const TABLE *table= event->m_table;
  const auto is_carried= [event](const Field *field)
  {
    return field->field_index < event->m_width && bitmap_is_set(&event->m_cols, field->field_index);
  };
  // A generated column, such as the hash of a long unique key, follows from the others.
  const bool fixes_generated_columns=
      std::all_of(table->field, table->field + table->s->fields,
                  [&](const Field *field) { return field->vcol_info || is_carried(field); });
  const auto is_fixed= [&](const KEY_PART_INFO &part)
  {
    const Field *field= table->field[part.fieldnr - 1];
    return is_carried(field) || (field->vcol_info && fixes_generated_columns);
  };
  return std::all_of(key->key_part, key->key_part + key->user_defined_key_parts, is_fixed)
             ? PKG_STOCK_WALK
             : PKG_STOCK_WALK_IN_OWN_ORDER;
}

pkg_row_facts row_facts_of(const pkg_search *search)
{
  const TABLE *table= search->table;
  const KEY *key= search->key;
  const auto is_null= [table](const KEY_PART_INFO &part)
  { return table->field[part.fieldnr - 1]->is_null_in_record(table->record[1]); };
  return {key && (key->flags & HA_NOSAME) && uses_whole_key(search->event, key) &&
              std::none_of(key->key_part, key->key_part + key->user_defined_key_parts, is_null),
          search->event->m_vers_from_plain &&
              is_compared(search->event, table->vers_start_field())};
}

int begin_candidates(handler *file, bool)
{
  Partitions(file->table).widen_read_set(!applying.search->key);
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
  state.answer= accelerator->next_candidate(search, &state.records, row_facts_of(search));
  vtable_of(file)= state.serving_vtable;
  search->count_reads(true);
  if (state.answer != PKG_CANDIDATE)
    return state.answer == PKG_FAILED ? search->error : HA_ERR_END_OF_FILE;
  Partitions(search->table).select(state.cursor.partition);
  return 0;
}

int end_candidates(handler *) { return 0; }

void begin_event(Applying &state, Rows_log_event *event, rpl_group_info *rgi)
{
  TABLE *table= event->m_table;
  Engine engine= engine_of(table);
  if (engine == Engine::INNODB && !innodb::is_recognized(Partitions(table)[0], table->in_use))
    engine= Engine::OTHER;
  state= {};
  if (engine != Engine::OTHER && track_writes(engine, Partitions(table)[0]))
  {
    state.own_vtable= vtable_of(table->file);
    state.serving_vtable=
        vtable_with(state.own_vtable,
                    {{slot_of(&handler::rnd_init), reinterpret_cast<void *>(begin_candidates)},
                     {slot_of(&handler::rnd_next), reinterpret_cast<void *>(next_candidate)},
                     {slot_of(&handler::rnd_end), reinterpret_cast<void *>(end_candidates)}});
  }
  state.event= event;
  state.query_id= table->in_use->query_id;
  state.cursor.engine= engine;
  state.is_parallel= rgi->is_parallel_exec;
  state.records= {open_table_of(table),
                  nullptr,
                  table->record[0],
                  table->record[1],
                  table->s->reclength,
                  nullptr,
                  0,
                  event->get_general_type_code() == UPDATE_ROWS_EVENT};

  // Under LOCK TABLES, this connection could write through a MERGE table between two events.
  const bool is_unseen= engine == Engine::MYISAM && table->pos_in_locked_tables;
  // IDEMPOTENT and slave_skip_errors swallow the error that would cause the retry.
  const bool is_retried= rgi->speculation == rpl_group_info::SPECULATE_OPTIMISTIC &&
                         event->slave_exec_mode != SLAVE_EXEC_MODE_IDEMPOTENT && !use_slave_mask;
  pkg_event_facts facts{};
  facts.definition= state.records.table.definition;
  facts.transaction= transaction_of(table->in_use);
  // There is one entry for each GTID domain of each connection.
  facts.commit_stream= state.is_parallel ? uintptr_t(rgi->parallel_entry) : 0;
  facts.commit_sequence= rgi->gtid_sub_id;
  facts.is_xa= table->in_use->transaction->xid_state.is_explicit_XA();
  facts.addressable= state.serving_vtable && !is_unseen;
  facts.locks_rows= engine == Engine::INNODB;
  facts.stock_search= stock_search_of(event);
  facts.has_whole_rows= event->get_flags(Rows_log_event::COMPLETE_ROWS_F);
  facts.miss_is_retried= is_retried;
  accelerator->begin_event(&facts);
}

int apply_with_candidates(Applying &state, pkg_search &search, Apply *apply)
{
  Rows_log_event *event= search.event;
  handler *file= search.table->file;
  const uchar *const row= event->m_curr_row, *const row_end= event->m_curr_row_end;
  SuppliedColumns supplied(search.table);

  state.search= &search;
  KEY *const key= std::exchange(event->m_key_info, nullptr);
  vtable_of(file)= state.serving_vtable;
  const int error= apply(event, search.rgi);
  vtable_of(file)= state.own_vtable;
  event->m_key_info= key;

  if (state.cursor.engine != Engine::INNODB)
    state.cursor.close();
  if (state.answer == PKG_MISSED)
    state.answer= PKG_USE_STOCK;
  if (state.answer == PKG_USE_STOCK)
  {
    // Nothing has changed and no error is raised, so the row can be applied from its start.
    event->m_curr_row= row;
    event->m_curr_row_end= row_end;
    supplied.restore();
  }
  return error;
}

int apply_as_stock(Applying &state, pkg_search &search, Apply *apply)
{
  state.cursor.close();
  const auto &status= search.table->in_use->status_var;
  const auto walked= status.ha_read_next_count, scanned= status.ha_read_rnd_next_count;
  const int error= apply(search.event, search.rgi);
  const auto rows_scanned= status.ha_read_rnd_next_count - scanned;
  accelerator->stock_searched(status.ha_read_next_count - walked + rows_scanned - !!rows_scanned);
  return error;
}

// Rust may wait for a row that a later transaction should not have taken.
int conclude_parallel_row(Applying &state, pkg_search &search)
{
  if (accelerator->row_applied(&search, &state.records))
    return 0;
  state.answer= PKG_FAILED;
  search.table->file->print_error(search.error, MYF(0));
  return search.error;
}

int apply_keyless_row(Rows_log_event *event, rpl_group_info *rgi, Apply *apply)
{
  Applying &state= applying;
  TABLE *table= event->m_table;
  if (state.event != event || state.next_row != event->m_curr_row ||
      event->m_curr_row == event->m_rows_buf || state.query_id != table->in_use->query_id)
    begin_event(state, event, rgi);

  pkg_search search{{table, state.cursor}, event, rgi, event->m_key_info};
  state.records.reader= &search;
  int error= 0;
  state.answer= PKG_USE_STOCK;
  if (accelerator->route_row(&search, &state.records) == PKG_ROUTE_CANDIDATES &&
      state.serving_vtable)
    error= apply_with_candidates(state, search, apply);
  if (state.answer == PKG_USE_STOCK)
    error= apply_as_stock(state, search, apply);
  if (!error && state.is_parallel)
    error= conclude_parallel_row(state, search);

  state.next_row= event->m_curr_row_end;
  state.was_stopped= search.was_stopped;
  // After any other error, IDEMPOTENT may go on with the next row.
  if (state.next_row == event->m_rows_end || state.answer == PKG_FAILED)
  {
    state.cursor.close();
    accelerator->end_event(&search, &state.records);
    state.event= nullptr;
  }
  return error;
}

template <void **vtable> struct EventHooks
{
  static inline Hook<Apply> row_hook, event_hook;

  static int apply_row(Rows_log_event *event, rpl_group_info *rgi)
  {
    if (has_unique_key(event))
      return row_hook.original(event, rgi);
    return apply_keyless_row(event, rgi, row_hook.original);
  }

  static int apply_event(Rows_log_event *event, rpl_group_info *rgi)
  {
    const int error= event_hook.original(event, rgi);
    applying.event= nullptr;
    // A STOP REPLICA that cut a scan short is no failure to leave in the replica's status.
    if (error && std::exchange(applying.was_stopped, false) &&
        rgi->rli->last_error().number == ER_QUERY_INTERRUPTED)
    {
      rgi->rli->clear_error();
      rgi->thd->clear_error();
    }
    return error;
  }

  static bool install()
  {
    void **slots= vtable + VTABLE_HEADER;
    return row_hook.install(slots + slot_of(&Rows_log_event::do_exec_row), apply_row) &&
           event_hook.install(slots + slot_of(&Rows_log_event::do_apply_event), apply_event);
  }

  static void remove()
  {
    row_hook.remove();
    event_hook.remove();
  }
};

using Hooks= ForRowEvents<EventHooks>;

} // namespace

bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks)
{
  accelerator= callbacks;
  allow_tracking();
  return Hooks::install();
}

void pkg_accelerator_remove()
{
  Hooks::remove();
  stop_tracking();
}
