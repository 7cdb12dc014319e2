// The hooks that run or skip a statement as the gate has said, that keep a channel's rows from a
// table whose DDL it has missed, and that pass over the rows of work tables.
#include "mysql/barrier/statement.h"

#include <sql/mysqld.h>
#include <sql/rpl_filter.h>
#include <sql/rpl_gtid.h>
#include <sql/sql_parse.h>

namespace pkg::barrier
{
namespace
{

// As for a statement that a filter leaves out. The server logs an empty transaction for its GTID.
bool skip_as_filtered(THD *thd)
{
  my_error(ER_REPLICA_IGNORED_TABLE, MYF(0));
  if (stmt_causes_implicit_commit(thd, CF_IMPLICIT_COMMIT_END))
    mysql_bin_log.gtid_end_transaction(thd);
  return true;
}

bool is_refused_or_skipped(THD *thd)
{
  const pkg_barrier_ticket verdict= judge(thd, text(channel_of(thd)));
  return verdict == PKG_TICKET_SKIP ? skip_as_filtered(thd) : verdict == PKG_TICKET_REFUSED;
}

// The same, for a server that cannot be stopped between parsing a statement and running it.
int apply_nothing(Query_log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  event->error_code= 0;
  const int error= event->do_apply_event(rli, STRING_WITH_LEN("DO 0"));
  return error || thd->in_active_multi_stmt_transaction() ? error
                                                          : mysql_bin_log.gtid_end_transaction(thd);
}

// For that server too, which then parses the statement a second time.
int judge_and_apply(Query_log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  pkg_barrier_ticket verdict= PKG_NO_TICKET;
  if (!event->is_trans_keyword())
    if (const Parsed_event parsed(thd, event); parsed.lex())
      verdict= judge(thd, text(channel_of(thd)));
  if (verdict == PKG_TICKET_SKIP)
    return apply_nothing(event, rli);
  return verdict == PKG_TICKET_REFUSED ? 1 : hooks::apply_statement.pass(BARRIER, event, rli);
}

// The action runs when the statement has been parsed and has passed the filters.
int apply_unless(bool (*action)(THD *), decltype(apply_nothing) *otherwise, Query_log_event *event,
                 const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  bool will_run;
  try
  {
    will_run= compat::run_after_filters(
        thd->rpl_thd_ctx, [=] { return action(thd); }, compat::NEWEST);
  }
  catch (const std::bad_alloc &)
  {
    return 1;
  }
  return will_run ? hooks::apply_statement.pass(BARRIER, event, rli) : otherwise(event, rli);
}

int run_instead(Query_log_event *event, const Relay_log_info *rli, const pkg_barrier_sql &instead)
{
  prepare_for(event, instead);
  return event->do_apply_event(rli, instead.text.data, instead.text.length);
}

int apply_statement(Query_log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  const char *channel= channel_of(thd);
  pkg_barrier_sql instead{};
  switch (channel && rust->is_interested_in(PKG_HAS_TICKETS)
              ? rust->take_ticket(session_of(thd), text(channel), fingerprint(event), &instead)
              : PKG_NO_TICKET)
  {
  case PKG_TICKET_RUN:
  {
    const int error= instead.text.data ? run_instead(event, rli, instead)
                                       : hooks::apply_statement.pass(BARRIER, event, rli);
    rust->has_applied(text(channel), !error);
    return error;
  }
  case PKG_TICKET_SKIP:
    event->error_code= 0;
    return apply_unless(skip_as_filtered, apply_nothing, event, rli);
  case PKG_TICKET_REFUSED:
    return 1;
  default:
    return channel && rust->is_interested_in(PKG_WATCHES_WRITES)
               ? apply_unless(is_refused_or_skipped, judge_and_apply, event, rli)
               : hooks::apply_statement.pass(BARRIER, event, rli);
  }
}

// The table is locked against DDL by now.
template <typename Event> struct RowHook
{

  static int begin_event(Rows_log_event *event, const Relay_log_info *rli)
  {
    const int error= hooks::begin_rows<Event>.pass(BARRIER, event, rli);
    THD *thd= rli->info_thd;
    const char *channel= rust->is_interested_in(PKG_WATCHES_WRITES) ? channel_of(thd) : nullptr;
    if (error || !channel ||
        rust->admits_write(session_of(thd), text(channel), name_of(event->m_table->s)))
      return error;
    return refuse_event(event);
  }

  static bool install() { return hooks::begin_rows<Event>.subscribe(BARRIER, begin_event); }
};

bool maps_unmade_table(const Table_map_log_event *event, const Relay_log_info *rli)
{
  char schema[NAME_LEN + 1], table[NAME_LEN + 1];
  strmake(schema, event->m_dbnam.c_str(), NAME_LEN);
  strmake(table, event->m_tblnam.c_str(), NAME_LEN);
  if (lower_case_table_names)
    for (char *name : {schema, table})
      my_casedn_str(system_charset_info, name);
  size_t length;
  const char *rewritten= rli->rpl_filter->get_rewrite_db(schema, &length);
  return rust->skips_writes(text(rli->get_channel()), {text(rewritten), text(table)});
}

// As with a filter, the server passes over the row events of a table that is not mapped.
int map_table(Log_event *event, const Relay_log_info *rli)
{
  const bool is_skipped= rust->is_interested_in(PKG_WATCHES_WRITES) && channel_of(rli->info_thd) &&
                         maps_unmade_table(static_cast<Table_map_log_event *>(event), rli);
  return is_skipped ? 0 : hooks::map_table.pass(BARRIER, event, rli);
}

} // namespace

bool hook_applier()
{
  return hooks::apply_statement.subscribe(BARRIER, apply_statement) &&
         RowHook<Write_rows_log_event>::install() && RowHook<Update_rows_log_event>::install() &&
         RowHook<Delete_rows_log_event>::install() &&
         hooks::map_table.subscribe(BARRIER, map_table);
}

} // namespace pkg::barrier
