// Hooks the adding of a row to an update or delete event, which is the last step of its change.
#include "mysql/brake/write.h"

#include <sql/log_event.h>
#include <sql/sql_lex.h>
#include <sql/transaction_info.h>

#include "mysql/server/hooks.h"
#include "mysql/server/session.h"

#include "common/brake/refusal.h"

using namespace pkg;

namespace
{

TABLE *table_behind(const Rows_log_event *event)
{
  return const_cast<TABLE *>(compat::table_behind(event));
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
  if (!brake::judge(&write, &facts))
    return 0;
  return brake::refuse(thd, table->file->ht->db_type == DB_TYPE_INNODB ? table->file : nullptr);
}

// The row is logged first, so the log matches the table whatever the server makes of our error.
template <typename Event> int add_row(Rows_log_event *event, uchar *image, size_t length)
{
  const int error= hooks::log_row<Event>.pass(BRAKE, event, image, length);
  if (error || table_behind(event)->s->primary_key != MAX_KEY)
    return error;
  return judge_row(event, std::is_same_v<Event, Update_rows_log_event>);
}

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
  writer.definer= actor_of(thd);
  Security_context *const current= thd->security_context();
  if (thd->system_thread == NON_SYSTEM_THREAD)
    thd->m_security_ctx= &thd->m_main_security_ctx;
  writer.caller= actor_of(thd);
  thd->m_security_ctx= current;

  writer.can_roll_back= !thd->get_transaction()->cannot_safely_rollback(Transaction_ctx::STMT) &&
                        write->table->file->has_transactions();
  for (const TABLE *table= thd->open_tables; table; table= table->next)
    if (may_be_changed(thd, table) && !table->file->has_transactions())
      writer.can_roll_back= false;
  return writer;
}

bool brake::hook_logging()
{
  return hooks::log_row<Update_rows_log_event>.subscribe(BRAKE, add_row<Update_rows_log_event>) &&
         hooks::log_row<Delete_rows_log_event>.subscribe(BRAKE, add_row<Delete_rows_log_event>);
}
