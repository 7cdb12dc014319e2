// Hooks the adding of a row to an update or delete event, which is the last step of its change.
#include "mariadb/brake/write.h"

#include <log.h>
#include <log_event.h>

#include "mariadb/server/hooks.h"
#include "mariadb/server/session.h"

#include "common/brake/refusal.h"

using namespace pkg;

namespace
{

// An online ALTER keeps the changes to its table in events of the same classes.
bool is_for_binary_log([[maybe_unused]] const Rows_log_event *event)
{
#if PKG_HAS_ONLINE_COPY
  if (event->m_table->s->online_alter_binlog)
  {
    binlog_cache_mngr *caches= event->m_table->in_use->binlog_get_cache_mngr();
    return caches && (event == binlog_get_pending_rows_event(caches, true) ||
                      event == binlog_get_pending_rows_event(caches, false));
  }
#endif
  return true;
}

int judge_row(Rows_log_event *event)
{
  TABLE *table= event->m_table;
  THD *thd= table->in_use;
  // An update adds its old row and then its new one.
  const bool is_update= event->get_general_type_code() == UPDATE_ROWS_EVENT;
  if ((is_update && event->m_row_count % 2) || thd->is_error() || !is_for_binary_log(event))
    return 0;

  // The statements of a procedure share a start time, but each ends with a commit or a rollback.
  const uint64_t ended= thd->status_var.ha_commit_count + thd->status_var.ha_rollback_count;
  const pkg_write_facts facts{session_of(thd),
                              {thd->thread_id, thd->start_utime, ended},
                              table->s->table_map_id,
                              !is_update,
                              thd->slave_thread || IF_WSREP(thd->wsrep_applier, false)};
  pkg_write write{table, table->record[is_update]};
  if (!brake::judge(&write, &facts))
    return 0;
  // A DELETE IGNORE of several tables would go on, and then clear the error.
  if (thd->lex->ignore)
    thd->set_killed(KILL_BAD_DATA);
  return brake::refuse(thd, brake::innodb_handler_of(table));
}

template <void **vtable> struct RowHook
{
  // The row is logged first, so the log matches the table whatever the server makes of our error.
  static int add_row(Rows_log_event *event, uchar *image, size_t length)
  {
    const int error= hooks::log_row<vtable>.pass(BRAKE, event, image, length);
    return error || event->m_table->s->primary_key != MAX_KEY ? error : judge_row(event);
  }

  static bool install() { return hooks::log_row<vtable>.subscribe(BRAKE, add_row); }
};

// Under LOCK TABLES, a table is open whether or not the statement uses it.
bool may_be_changed(const THD *thd, const TABLE *table)
{
  return table->reginfo.lock_type >= TL_FIRST_WRITE && !table->s->sequence &&
         (table->query_id || thd->in_sub_stmt || thd->lex->requires_prelocking());
}

} // namespace

pkg_writer pkg_write_writer(pkg_write *write)
{
  THD *thd= write->table->in_use;
  pkg_writer writer{};
  writer.definer= actor_of(thd);
  Security_context *const current= thd->security_ctx;
  if (!thd->system_thread)
    thd->security_ctx= &thd->main_security_ctx;
  writer.caller= actor_of(thd);
  thd->security_ctx= current;

  writer.can_roll_back= !thd->transaction->stmt.modified_non_trans_table &&
                        write->table->file->has_transactions_and_rollback();
  for (const TABLE *table= thd->open_tables; table; table= table->next)
    if (may_be_changed(thd, table) && !table->file->has_transactions_and_rollback())
      writer.can_roll_back= false;
  return writer;
}

bool brake::hook_logging() { return ForRowEvents<RowHook>::install(); }
