// The hook at which a channel's coordinator waits: it has read a GTID event, and has given nothing
// of that group to a worker.
#include "mysql/barrier/lookahead.h"

#include <sql/mysqld.h>
#include <sql/rpl_mta_submode.h>

namespace pkg::barrier
{
namespace
{

// Without a GTID, it is the source's id and the microsecond of the commit.
std::string id_of(const Gtid_log_event &event)
{
  const bool is_anonymous= event.get_type_code() == mysql::binlog::event::ANONYMOUS_GTID_LOG_EVENT;
  if (is_anonymous)
    return std::to_string(event.server_id) + "@" + std::to_string(event.original_commit_timestamp);
  char id[Gtid_specification::MAX_TEXT_LENGTH + 1];
  return std::string(id, event.spec.to_string(event.get_tsid(), id));
}

bool will_be_applied(Relay_log_info *rli, const Gtid_log_event &event, pkg_text id)
{
  return !rli->slave_skip_counter &&
         (event.server_id != ::server_id || rli->replicate_same_server_id) &&
         !pkg_barrier_has_committed(id) &&
         !rli->is_until_satisfied_before_dispatching_event(&event);
}

// False if the channel is to stop.
bool pass(THD *thd, const Gtid_log_event &gtid)
try
{
  const std::string id= id_of(gtid);
  const Lookahead found= first_statement(thd);
  if (!found.statement)
    return !found.has_failed;
  Parsed_event parsed(thd, found.statement.get());
  pkg_barrier_statement facts{};
  if (!parsed.describe(facts) || !will_be_applied(thd->rli_slave, gtid, {id.data(), id.size()}))
    return !thd->is_fatal_error();
  parsed.end_parsing();
  const pkg_barrier_arrival arrival{text(channel_of(thd)),
                                    &facts,
                                    {id.data(), id.size()},
                                    uint64_t(found.statement->common_header->when.tv_sec),
                                    fingerprint(found.statement.get())};
  return rust->pass(session_of(thd), &arrival);
}
catch (const std::bad_alloc &)
{
  return false;
}

// The coordinator holds no lock, and next looks whether it is to stop. A worker that retries a
// transaction comes here too, with the coordinator's channel.
bool after_reading(Mts_submode *scheduler, const Relay_log_info &channel, Log_event &event)
{
  if (rust->is_interested_in(PKG_WATCHES_DDL) && is_any_gtid_event(&event) &&
      static_cast<Gtid_log_event &>(event).may_have_sbr_stmts && current_thd == channel.info_thd)
  {
    THD *thd= channel.info_thd;
    const char *const state= thd->proc_info();
    if (!pass(thd, static_cast<Gtid_log_event &>(event)))
    {
      if (!pkg_barrier_is_stopping(session_of(thd)) && !channel.is_error())
        channel.report(ERROR_LEVEL, ER_REPLICA_RELAY_LOG_READ_FAILURE,
                       "pk_guard could not read the next statement of the relay log");
      thd->clear_error();
      thd->rli_slave->abort_slave= true;
    }
    thd->set_proc_info(state);
  }
  return hooks::schedule_event.pass(BARRIER, scheduler, channel, event);
}

} // namespace

bool hook_gate() { return hooks::schedule_event.subscribe(BARRIER, after_reading); }

} // namespace pkg::barrier
