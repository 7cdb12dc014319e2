// The hooks that run or skip a statement as the gate has said, and that keep a channel's rows from
// a table whose DDL it has missed.
#include "mariadb/barrier/statement.h"

#include "mariadb/row_events.h"

extern "C" void *_ZTV15Query_log_event[], *_ZTV26Query_compressed_log_event[];

namespace pkg::barrier
{
namespace
{

constexpr char NOTHING[]= "DO 0 /* another channel has run this DDL */";

// A crash can bring the channel back to a statement that it has logged.
bool is_logged(const rpl_gtid &gtid)
{
  rpl_gtid last;
  return mysql_bin_log.find_in_binlog_state(gtid.domain_id, gtid.server_id, &last) &&
         last.seq_no >= gtid.seq_no;
}

// The server logs nothing for a statement that changes nothing, and its replicas need the GTID.
int skip(Query_log_event *event, rpl_group_info *rgi)
{
  THD *thd= rgi->thd;
  event->error_code= 0;
#if PKG_HAS_TWO_PHASE_ALTER
  event->gtid_flags_extra= rgi->gtid_ev_flags_extra= 0;
#endif
  if (const int error= event->do_apply_event(rgi, NOTHING, uint32(strlen(NOTHING))))
    return error;
  if (!mysql_bin_log.is_open() || !(thd->variables.option_bits & OPTION_BIN_LOG) ||
      is_logged(rgi->current_gtid))
    return 0;
  Query_log_event empty(thd, NOTHING, strlen(NOTHING), false, true, true, 0);
  return mysql_bin_log.write(&empty);
}

bool admits_statement(THD *thd, const Query_log_event *event, pkg_text channel)
{
  const Parsed_event parsed(thd, event);
  for (const TABLE_LIST *table= parsed.lex() ? parsed.lex()->query_tables : nullptr; table;
       table= table->next_global)
    if (!rust->admits_write(session_of(thd), channel, {text(table->db), text(table->table_name)}))
      return false;
  return true;
}

template <void **vtable> struct StatementHook
{
  static inline Hook<int(Query_log_event *, rpl_group_info *)> hook;

  static int apply(Query_log_event *event, rpl_group_info *rgi)
  {
    THD *thd= rgi->thd;
    const Master_info *source= channel_of(thd);
    if (!source)
      return hook.original(event, rgi);
    const pkg_text channel= text(source->connection_name);
    switch (rust->is_interested_in(PKG_HAS_TICKETS)
                ? rust->take_ticket(session_of(thd), channel, fingerprint(event))
                : PKG_NO_TICKET)
    {
    case PKG_TICKET_RUN:
    {
      const int error= hook.original(event, rgi);
      rust->has_applied(channel, !error);
      return error;
    }
    case PKG_TICKET_SKIP:
      return skip(event, rgi);
    case PKG_TICKET_REFUSED:
      return 1;
    default:
      const bool is_refused= rust->is_interested_in(PKG_WATCHES_WRITES) &&
                             !(rgi->gtid_ev_flags2 & Gtid_log_event::FL_DDL) &&
                             !admits_statement(thd, event, channel);
      return is_refused || hook.original(event, rgi);
    }
  }

  static bool install() { return hook.install(slot_in(vtable, &Log_event::do_apply_event), apply); }
  static void remove() { hook.remove(); }
};

// The table is locked against DDL by now.
template <void **vtable> struct RowHook
{
  static inline Hook<int(Rows_log_event *, rpl_group_info *)> hook;

  static int apply_row(Rows_log_event *event, rpl_group_info *rgi)
  {
    const bool is_checked=
        event->m_curr_row == event->m_rows_buf && rust->is_interested_in(PKG_WATCHES_WRITES);
    const Master_info *source= is_checked ? channel_of(rgi->thd) : nullptr;
    if (source && !rust->admits_write(session_of(rgi->thd), text(source->connection_name),
                                      name_of(event->m_table->s)))
      return HA_ERR_CORRUPT_EVENT;
    return hook.original(event, rgi);
  }

  static bool install()
  {
    return hook.install(slot_in(vtable, &Rows_log_event::do_exec_row), apply_row);
  }
  static void remove() { hook.remove(); }
};

using Statements=
    ForClasses<StatementHook, _ZTV15Query_log_event, _ZTV26Query_compressed_log_event>;

} // namespace

bool hook_applier() { return Statements::install() && ForAllRowEvents<RowHook>::install(); }

void unhook_applier()
{
  ForAllRowEvents<RowHook>::remove();
  Statements::remove();
}

} // namespace pkg::barrier
