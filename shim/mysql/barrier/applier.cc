// The hooks that run or skip a statement as the gate has said, and that keep a channel's rows from
// a table whose DDL it has missed.
#include "mysql/barrier/statement.h"

#include <sql/rpl_gtid.h>
#include <sql/sql_parse.h>

#include "mysql/row_events.h"

extern "C" void *_ZTV15Query_log_event[];

namespace pkg::barrier
{
namespace
{

Hook<int(Query_log_event *, const Relay_log_info *)> applying;

// As for a statement that a filter leaves out. The server logs an empty transaction for its GTID.
bool skip_as_filtered(THD *thd)
{
  my_error(ER_REPLICA_IGNORED_TABLE, MYF(0));
  if (stmt_causes_implicit_commit(thd, CF_IMPLICIT_COMMIT_END))
    mysql_bin_log.gtid_end_transaction(thd);
  return true;
}

bool writes_missed_table(THD *thd)
{
  for (const Table_ref *table= thd->lex->query_tables; table; table= table->next_global)
    if (!rust->admits_write(session_of(thd), text(channel_of(thd)),
                            {text(table->db), text(table->table_name)}))
      return true;
  return false;
}

// The action runs when the statement has been parsed and has passed the filters.
int apply_unless(bool (*action)(THD *), Query_log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  try
  {
    thd->rpl_thd_ctx.post_filters_actions().push_back([=] { return action(thd); });
  }
  catch (const std::bad_alloc &)
  {
    return 1;
  }
  return applying.original(event, rli);
}

int apply_statement(Query_log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  const char *channel= channel_of(thd);
  switch (channel && rust->is_interested_in(PKG_HAS_TICKETS)
              ? rust->take_ticket(session_of(thd), text(channel), fingerprint(event))
              : PKG_NO_TICKET)
  {
  case PKG_TICKET_RUN:
  {
    const int error= applying.original(event, rli);
    rust->has_applied(text(channel), !error);
    return error;
  }
  case PKG_TICKET_SKIP:
    event->error_code= 0;
    return apply_unless(skip_as_filtered, event, rli);
  case PKG_TICKET_REFUSED:
    return 1;
  default:
    return channel && rust->is_interested_in(PKG_WATCHES_WRITES)
               ? apply_unless(writes_missed_table, event, rli)
               : applying.original(event, rli);
  }
}

// The table is locked against DDL by now.
template <typename Event, void **vtable> struct RowHook
{
  static inline Hook<int(Rows_log_event *, const Relay_log_info *)> hook;

  static int begin_event(Rows_log_event *event, const Relay_log_info *rli)
  {
    const int error= hook.original(event, rli);
    THD *thd= rli->info_thd;
    const char *channel= rust->is_interested_in(PKG_WATCHES_WRITES) ? channel_of(thd) : nullptr;
    if (error || !channel ||
        rust->admits_write(session_of(thd), text(channel), name_of(event->m_table->s)))
      return error;
    return refuse_event(event);
  }

  static bool install()
  {
    void **slot= slot_of_event<Event>(vtable, &Rows_log_event::do_before_row_operations);
    return slot && hook.install(slot, begin_event);
  }
};

} // namespace

bool hook_applier()
{
  void **slot= slot_of_event<Query_log_event>(_ZTV15Query_log_event, &Log_event::do_apply_event);
  return slot && applying.install(slot, apply_statement) && ForAllRowEvents<RowHook>::install();
}

void unhook_applier()
{
  ForAllRowEvents<RowHook>::remove();
  applying.remove();
}

} // namespace pkg::barrier
