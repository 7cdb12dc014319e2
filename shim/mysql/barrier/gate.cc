// The hooks at which a channel's coordinator waits: it has read a GTID event, and has given nothing
// of that group to a worker. A channel without workers waits before it applies that event.
#include "mysql/barrier/lookahead.h"

#include <sql/mysqld.h>
#include <sql/rpl_mta_submode.h>
#include <sql/rpl_replica_until_options.h>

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

// Whether START REPLICA UNTIL is about to stop the channel. Without workers, it has had its say.
bool stops_before(Relay_log_info *rli, const Gtid_log_event &event)
{
  if (!rli->is_parallel_exec())
    return false;
#if PKG_NOTES_DISPATCHED_GTIDS
  // Asked twice, the server would wait for this very group.
  if (rli->until_condition == Relay_log_info::UNTIL_SQL_AFTER_GTIDS && rli->until_option)
  {
    auto *until= static_cast<Until_after_gtids *>(rli->until_option);
    const Checkable_rwlock::Guard lock(*global_tsid_lock, Checkable_rwlock::WRITE_LOCK);
    until->m_gtids_known_to_channel->add_gtid_set(gtid_state->get_executed_gtids());
    return until->m_gtids.is_subset(until->m_gtids_known_to_channel.get());
  }
#endif
  return rli->is_until_satisfied_before_dispatching_event(&event);
}

bool will_be_applied(Relay_log_info *rli, const Gtid_log_event &event, pkg_text id)
{
  return !rli->slave_skip_counter &&
         (event.server_id != ::server_id || rli->replicate_same_server_id) &&
         !pkg_barrier_has_committed(id) && !stops_before(rli, event);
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

bool may_begin_ddl(Log_event &event)
{
  return rust->is_interested_in(PKG_WATCHES_DDL) && is_any_gtid_event(&event) &&
         static_cast<Gtid_log_event &>(event).may_have_sbr_stmts;
}

// False if the channel is to stop, which it has then been told.
bool pass_or_stop(const Relay_log_info &channel, Log_event &event)
{
  THD *thd= channel.info_thd;
  const char *const state= thd->proc_info();
  const bool has_passed= pass(thd, static_cast<Gtid_log_event &>(event));
  if (!has_passed)
  {
    if (!pkg_barrier_is_stopping(session_of(thd)) && !channel.is_error())
      channel.report(ERROR_LEVEL, ER_REPLICA_RELAY_LOG_READ_FAILURE,
                     "pk_guard could not read the next statement of the relay log");
    thd->clear_error();
    thd->rli_slave->abort_slave= true;
  }
  thd->set_proc_info(state);
  return has_passed;
}

// The coordinator holds no lock, and next looks whether it is to stop. A worker that retries a
// transaction comes here too, with the coordinator's channel.
template <hooks::Scheduling &slot> bool hook_scheduler()
{
  const auto after_reading= [](Mts_submode *mode, const Relay_log_info &channel, Log_event &event)
  {
    if (may_begin_ddl(event) && current_thd == channel.info_thd)
      pass_or_stop(channel, event);
    return slot.pass(BARRIER, mode, channel, event);
  };
  return slot.subscribe(BARRIER, after_reading);
}

// A channel without workers has no scheduler. Its thread holds no lock here either, and looks
// whether it is to stop before the next event.
int begin_group(Log_event *event, const Relay_log_info *rli)
{
  THD *thd= rli->info_thd;
  if (thd->system_thread == SYSTEM_THREAD_SLAVE_SQL && !rli->opt_replica_parallel_workers &&
      !rli->is_parallel_exec() && may_begin_ddl(*event))
  {
    // A group that was cut short would keep its locks while we wait. The server drops it next.
    if (thd->in_active_multi_stmt_transaction())
      thd->rli_slave->cleanup_context(thd, true);
    if (!pass_or_stop(*rli, *event))
      return 0;
  }
  return hooks::begin_group.pass(BARRIER, event, rli);
}

} // namespace

bool hook_gate()
{
#if PKG_HAS_SCHEDULER_BY_SCHEMA
  if (!hook_scheduler<hooks::schedule_by_schema>())
    return false;
#endif
  return hook_scheduler<hooks::schedule_by_clock>() &&
         (!PKG_HAS_SINGLE_APPLIER || hooks::begin_group.subscribe(BARRIER, begin_group));
}

} // namespace pkg::barrier
