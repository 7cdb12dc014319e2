// The hook at which a channel's SQL thread waits: it has read the GTID event of some DDL, and has
// given nothing of that group to a worker.
#include "mariadb/barrier/lookahead.h"

#include <slave.h>

#include "mariadb/server/relay_log.h"

namespace pkg::barrier
{
namespace
{

thread_local const Gtid_log_event *just_read;

bool note_reading(const Gtid_log_event *event)
{
  just_read= Relay_log_file::is_reading ? nullptr : event;
  return hooks::validate_gtid.pass(BARRIER, event);
}

// A parallel channel that is started again reads its relay log from the start, and passes over what
// it has applied (process_gtid_for_restart_pos).
bool is_read_again(Relay_log_info *rli, const Gtid_log_event *event)
{
  const rpl_gtid *last= rli->mi->using_parallel() && rli->restart_gtid_pos.count()
                            ? rli->restart_gtid_pos.find(event->domain_id)
                            : nullptr;
  return last && (event->server_id != last->server_id || event->seq_no <= last->seq_no);
}

bool will_be_applied(Relay_log_info *rli, Gtid_log_event *event)
{
  const bool has_until= rli->until_condition == Relay_log_info::UNTIL_MASTER_POS ||
                        rli->until_condition == Relay_log_info::UNTIL_RELAY_POS;
  return !rli->slave_skip_counter && !is_read_again(rli, event) &&
         (event->server_id != global_system_variables.server_id || rli->replicate_same_server_id) &&
         !(event->flags & LOG_EVENT_SKIP_REPLICATION_F &&
           opt_replicate_events_marked_for_skip != RPL_SKIP_REPLICATE) &&
         !(has_until && rli->is_until_satisfied(event));
}

// False if the channel is to stop.
bool pass(THD *thd, Gtid_log_event *gtid)
{
  const Lookahead found= first_statement(thd);
  if (!found.statement)
    return !found.has_failed;
  const Parsed_event parsed(thd, found.statement.get());
  pkg_barrier_statement facts{};
  if (!parsed.describe(facts))
    return !thd->is_fatal_error;
  // Crash recovery logs DDL without this flag, and workers would then run later rows beside it.
  gtid->flags2= (gtid->flags2 | Gtid_log_event::FL_DDL) & ~Gtid_log_event::FL_TRANSACTIONAL;
  char id[64];
  const size_t length=
      my_snprintf(id, sizeof id, "%u-%u-%llu", gtid->domain_id, gtid->server_id, gtid->seq_no);
  const pkg_barrier_arrival arrival{text(channel_of(thd)->connection_name),
                                    &facts,
                                    {id, length},
                                    uint64_t(found.statement->when),
                                    fingerprint(found.statement.get())};
  return rust->pass(session_of(thd), &arrival);
}

// The SQL thread's first question of an event that it has read. It holds only `data_lock`.
Log_event_type ask_type(Gtid_log_event *event)
{
  // A statement without a transaction around it, or a transaction that begins with a CREATE.
  constexpr auto MAY_BE_DDL= Gtid_log_event::FL_STANDALONE | Gtid_log_event::FL_DDL;
  if (just_read != event || !(std::exchange(just_read, nullptr)->flags2 & MAY_BE_DDL) ||
      !rust->is_interested_in(PKG_WATCHES_DDL))
    return hooks::ask_gtid_type.pass(BARRIER, event);
  THD *thd= current_thd;
  Relay_log_info *rli= thd && channel_of(thd) ? thd->rgi_slave->rli : nullptr;
  if (!rli || rli->sql_driver_thd != thd || !will_be_applied(rli, event))
    return hooks::ask_gtid_type.pass(BARRIER, event);

  mysql_mutex_unlock(&rli->data_lock);
  const char *const state= thd->proc_info;
  if (!pass(thd, event))
  {
    if (!pkg_barrier_is_stopping(session_of(thd)) && !rli->last_error().number)
      rli->report(ERROR_LEVEL, ER_SLAVE_RELAY_LOG_READ_FAILURE, nullptr,
                  "pk_guard could not read the next statement of the relay log");
    thd->clear_error(true);
    rli->abort_slave= true;
  }
  thd->proc_info= state;
  mysql_mutex_lock(&rli->data_lock);
  return hooks::ask_gtid_type.pass(BARRIER, event);
}

} // namespace

bool hook_gate()
{
  return hooks::validate_gtid.subscribe(BARRIER, note_reading) &&
         hooks::ask_gtid_type.subscribe(BARRIER, ask_type);
}

} // namespace pkg::barrier
