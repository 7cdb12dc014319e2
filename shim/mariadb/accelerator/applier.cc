// Hooks the applying of one row of an update or delete event.
//
// For that one call, the table's handler gets a copy of its vtable in which a scan yields Rust's
// candidates, and the event's index is hidden. find_row then compares each as it would any row.
#include "mariadb/accelerator/search.h"

#include <slave.h>

#include "mariadb/server/innodb.h"
#include "mariadb/accelerator/tracking.h"

#include "common/accelerator/row_driver.h"

const pkg_accelerator_callbacks *pkg::accelerator;

using namespace pkg;

namespace
{

using Apply= int(Rows_log_event *, rpl_group_info *);

// It starts at any row, so a plugin that is installed in the middle of an event helps from the next
// one.
struct Applying : Serving
{
  const Rows_log_event *event;
  const uchar *next_row;
  query_id_t query_id;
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

[[gnu::always_inline]] inline bool has_unique_key(const Rows_log_event *event)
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
  if (ask_for_candidate(state, file, row_facts_of(search)) != PKG_CANDIDATE)
    return state.answer == PKG_FAILED ? search->error : HA_ERR_END_OF_FILE;
  Partitions(search->table).select(state.cursor.partition);
  return 0;
}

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
    state.serving_vtable= vtable_with(state.own_vtable, {{&handler::rnd_init, begin_candidates},
                                                         {&handler::rnd_next, next_candidate},
                                                         {&handler::rnd_end, end_candidates}});
  }
  state.event= event;
  state.query_id= table->in_use->query_id;
  state.cursor.engine= engine;
  state.is_parallel= rgi->is_parallel_exec;
  state.records= records_of(table, event->get_general_type_code() == UPDATE_ROWS_EVENT);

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
  const int error= (Using_vtable(file, state.serving_vtable), apply(event, search.rgi));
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

[[gnu::noinline]] int apply_keyless_row(Rows_log_event *event, rpl_group_info *rgi, Apply *apply)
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
    error= search_as_stock(state, table->in_use, [=] { return apply(event, rgi); });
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
  static int apply_row(Rows_log_event *event, rpl_group_info *rgi)
  {
    Apply *apply= hooks::apply_row<vtable>.next(ACCELERATOR);
    return has_unique_key(event) ? apply(event, rgi) : apply_keyless_row(event, rgi, apply);
  }

  static int apply_event(Rows_log_event *event, rpl_group_info *rgi)
  {
    const int error= hooks::apply_rows<vtable>.pass(ACCELERATOR, event, rgi);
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
    return hooks::apply_row<vtable>.subscribe(ACCELERATOR, apply_row) &&
           hooks::apply_rows<vtable>.subscribe(ACCELERATOR, apply_event);
  }
};

} // namespace

bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks)
{
  accelerator= callbacks;
  open_part(ACCELERATOR);
  return ForRowEvents<EventHooks>::install();
}

void pkg_accelerator_remove() { hooks::close_part(ACCELERATOR); }
