// The hooks that run or skip a statement as the gate has said, that keep a channel's rows from a
// table whose DDL it has missed, and that pass over the rows of work tables.
#include "mariadb/barrier/statement.h"

#include <rpl_filter.h>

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

int apply_nothing(Query_log_event *event, rpl_group_info *rgi)
{
  event->error_code= 0;
  return event->do_apply_event(rgi, NOTHING, uint32(strlen(NOTHING)));
}

// The server logs nothing for a statement that changes nothing, and its replicas need the GTID.
int skip(Query_log_event *event, rpl_group_info *rgi)
{
  THD *thd= rgi->thd;
#if PKG_HAS_TWO_PHASE_ALTER
  event->gtid_flags_extra= rgi->gtid_ev_flags_extra= 0;
#endif
  if (const int error= apply_nothing(event, rgi))
    return error;
  if (!mysql_bin_log.is_open() || !(thd->variables.option_bits & OPTION_BIN_LOG) ||
      is_logged(rgi->current_gtid))
    return 0;
  Query_log_event empty(thd, NOTHING, strlen(NOTHING), false, true, true, 0);
  return mysql_bin_log.write(&empty);
}

pkg_barrier_ticket judge_event(THD *thd, const Query_log_event *event, pkg_text channel)
{
  const Parsed_event parsed(thd, event);
  return parsed.lex() ? judge(thd, channel) : PKG_NO_TICKET;
}

int run_instead(Query_log_event *event, rpl_group_info *rgi, const pkg_barrier_sql &instead)
{
  prepare_for(event, instead);
  return event->do_apply_event(rgi, instead.text.data, uint32(instead.text.length));
}

template <void **vtable> struct StatementHook
{

  static int apply(Query_log_event *event, rpl_group_info *rgi)
  {
    THD *thd= rgi->thd;
    const Master_info *source= channel_of(thd);
    if (!source)
      return hooks::apply_statement<vtable>.pass(BARRIER, event, rgi);
    const pkg_text channel= text(source->connection_name);
    pkg_barrier_sql instead{};
    switch (rust->is_interested_in(PKG_HAS_TICKETS)
                ? rust->take_ticket(session_of(thd), channel, fingerprint(event), &instead)
                : PKG_NO_TICKET)
    {
    case PKG_TICKET_RUN:
    {
      const int error= instead.text.data ? run_instead(event, rgi, instead)
                                         : hooks::apply_statement<vtable>.pass(BARRIER, event, rgi);
      rust->has_applied(channel, !error);
      return error;
    }
    case PKG_TICKET_SKIP:
      return skip(event, rgi);
    case PKG_TICKET_REFUSED:
      return 1;
    default:
      break;
    }
    const bool is_checked= rust->is_interested_in(PKG_WATCHES_WRITES) &&
                           !(rgi->gtid_ev_flags2 & Gtid_log_event::FL_DDL);
    const pkg_barrier_ticket verdict= is_checked ? judge_event(thd, event, channel) : PKG_NO_TICKET;
    if (verdict == PKG_TICKET_SKIP)
      return apply_nothing(event, rgi);
    return verdict == PKG_TICKET_REFUSED ||
           hooks::apply_statement<vtable>.pass(BARRIER, event, rgi);
  }

  static bool install() { return hooks::apply_statement<vtable>.subscribe(BARRIER, apply); }
};

// The table is locked against DDL by now.
template <void **vtable> struct RowHook
{

  static int apply_row(Rows_log_event *event, rpl_group_info *rgi)
  {
    const bool is_checked=
        event->m_curr_row == event->m_rows_buf && rust->is_interested_in(PKG_WATCHES_WRITES);
    const Master_info *source= is_checked ? channel_of(rgi->thd) : nullptr;
    if (source && !rust->admits_write(session_of(rgi->thd), text(source->connection_name),
                                      name_of(event->m_table->s)))
      return HA_ERR_CORRUPT_EVENT;
    return hooks::apply_row<vtable>.pass(BARRIER, event, rgi);
  }

  static bool install() { return hooks::apply_row<vtable>.subscribe(BARRIER, apply_row); }
};

bool maps_unmade_table(const Table_map_log_event *event, const Master_info *source)
{
  char schema[NAME_LEN + 1]= "", table[NAME_LEN + 1]= "";
  const auto store= [](char *copy, const char *name, size_t length)
  {
    if (lower_case_table_names)
      files_charset_info->casedn(name, length, copy, NAME_LEN);
    else
      strmake(copy, name, std::min<size_t>(length, NAME_LEN));
  };
  store(schema, event->m_dbnam, event->m_dblen);
  store(table, event->m_tblnam, event->m_tbllen);
  size_t length= strlen(schema);
  const char *rewritten= source->rpl_filter->get_rewrite_db(schema, &length);
  return rust->skips_writes(text(source->connection_name),
                            {{rewritten, length}, {table, strlen(table)}});
}

// As with a filter, the server passes over the row events of a table that is not mapped.
int map_table(Table_map_log_event *event, rpl_group_info *rgi)
{
  const Master_info *source=
      rust->is_interested_in(PKG_WATCHES_WRITES) ? channel_of(rgi->thd) : nullptr;
  return source && maps_unmade_table(event, source) ? 0
                                                    : hooks::map_table.pass(BARRIER, event, rgi);
}

using Statements=
    ForClasses<StatementHook, _ZTV15Query_log_event, _ZTV26Query_compressed_log_event>;

} // namespace

bool hook_applier()
{
  return Statements::install() && ForAllRowEvents<RowHook>::install() &&
         hooks::map_table.subscribe(BARRIER, map_table);
}

} // namespace pkg::barrier
