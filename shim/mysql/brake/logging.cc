// Hooks the adding of a row to an update or delete event, which is the last step of its change.
#include "mysql/brake/write.h"

#include <sql/changestreams/misc/replicated_columns_view.h>
#include <sql/log_event.h>
#include <sql/transaction_info.h>

#include "common/engine_hooks.h"
#include "mysql/accelerator/engines.h"
#include "mysql/guard/facts.h"
#include "mysql/row_events.h"

using namespace pkg;

namespace
{

pkg_write_judge judge;
unsigned refusal_code;

// After a refusal, the server would add an error that blames the binary log, and make it fatal.
template <Engine> struct ErrorHook
{
  static inline Hook<void(handler *, int, myf)> hook;

  static void print_error(handler *file, int error, myf flags)
  {
    const THD *thd= current_thd;
    if (error != HA_ERR_RBR_LOGGING_FAILED || !thd->is_error() ||
        thd->get_stmt_da()->mysql_errno() != refusal_code)
      hook.original(file, error, flags);
  }
};

struct ErrorHooks
{
  template <typename Action> static bool for_each(Engine engine, Action act)
  {
    using Plain= ErrorHook<Engine::INNODB>;
    using Partitioned= ErrorHook<Engine::PARTITIONED_INNODB>;
    const size_t slot= slot_of(&handler::print_error);
    if (engine == Engine::PARTITIONED_INNODB)
      return act(Partitioned::hook, slot, Partitioned::print_error);
    return engine == Engine::INNODB && act(Plain::hook, slot, Plain::print_error);
  }
};

HookedClasses<Engine, ErrorHooks> error_hooks;

void end_statement(TABLE *table)
{
  // A trigger or a function is rolled back only with its caller, so its handlers must not go on.
  if (table->in_use->in_sub_stmt)
    table->in_use->is_fatal_sub_stmt_error= true;
  if (const Engine engine= class_of(table); engine != Engine::OTHER)
    error_hooks.hook(engine, vtable_of(table->file), [] { return true; });
}

// The event's own m_table is set only on a replica.
TABLE *table_behind(const Rows_log_event *event)
{
  return const_cast<TABLE *>(event->m_column_view->m_table);
}

int judge_row(Rows_log_event *event, bool is_update)
{
  TABLE *table= table_behind(event);
  THD *thd= table->in_use;
  // An update adds its old row and then its new one.
  if (is_update && event->m_row_count % 2)
    return 0;

  // The statements of a procedure share a start time, but each ends with a commit or a rollback.
  const uint64_t ended= thd->status_var.ha_commit_count + thd->status_var.ha_rollback_count;
  const pkg_write_facts facts{session_of(thd),
                              {thd->thread_id(), thd->start_utime, ended},
                              table->s->table_map_id.id(),
                              !is_update,
                              thd->slave_thread};
  pkg_write write{table, table->record[is_update]};
  if (!judge(&write, &facts))
    return 0;
  end_statement(table);
  return HA_ERR_RBR_LOGGING_FAILED;
}

template <typename Event, void **vtable> struct RowHook
{
  static inline Hook<int(Rows_log_event *, uchar *, size_t)> hook;

  // The row is logged first, so the log matches the table whatever the server makes of our error.
  static int add_row(Rows_log_event *event, uchar *image, size_t length)
  {
    const int error= hook.original(event, image, length);
    if (error || table_behind(event)->s->primary_key != MAX_KEY)
      return error;
    return judge_row(event, std::is_same_v<Event, Update_rows_log_event>);
  }

  static bool install()
  {
    void **slot= slot_of_event<Event>(vtable, &Rows_log_event::do_add_row_data);
    return slot && hook.install(slot, add_row);
  }
};

using Updates= RowHook<Update_rows_log_event, UPDATE_VTABLE>;
using Deletes= RowHook<Delete_rows_log_event, DELETE_VTABLE>;

// Under LOCK TABLES, a table is open whether or not the statement uses it.
bool may_be_changed(const THD *thd, const TABLE *table)
{
  return table->reginfo.lock_type >= TL_WRITE_ALLOW_WRITE &&
         (table->query_id || thd->in_sub_stmt || thd->lex->requires_prelocking());
}

} // namespace

pkg_writer pkg_write_writer(pkg_write *write)
{
  THD *thd= write->table->in_use;
  pkg_writer writer{};
  writer.definer= guard::actor_of(thd);
  Security_context *const current= thd->security_context();
  if (thd->system_thread == NON_SYSTEM_THREAD)
    thd->m_security_ctx= &thd->m_main_security_ctx;
  writer.caller= guard::actor_of(thd);
  thd->m_security_ctx= current;

  writer.can_roll_back= !thd->get_transaction()->cannot_safely_rollback(Transaction_ctx::STMT) &&
                        write->table->file->has_transactions();
  for (const TABLE *table= thd->open_tables; table; table= table->next)
    if (may_be_changed(thd, table) && !table->file->has_transactions())
      writer.can_roll_back= false;
  return writer;
}

bool pkg_brake_install(pkg_write_judge callback, unsigned error_code)
{
  judge= callback;
  refusal_code= error_code;
  error_hooks.allow();
  return Updates::install() && Deletes::install();
}

void pkg_brake_remove()
{
  Updates::hook.remove();
  Deletes::hook.remove();
  error_hooks.remove_all();
}
