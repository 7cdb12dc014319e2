// What Rust calls.
#include "mysql/barrier/statement.h"

#include <sql/mysqld.h>
#include <sql/rpl_mi.h>
#include <sql/rpl_msr.h>
#include <sql/rpl_mta_submode.h>
#include <sql/rpl_replica.h>
#include <sql/rpl_rli_pdb.h>

using namespace pkg;
using namespace pkg::barrier;

const pkg_barrier_callbacks *pkg::barrier::rust;

bool pkg_barrier_install(const pkg_barrier_callbacks *callbacks)
{
  rust= callbacks;
  open_part(BARRIER);
  return hook_applier() && hook_gate();
}

void pkg_barrier_remove() { hooks::close_part(BARRIER); }

// While the server starts, it sets persisted variables before it knows its channels.
bool pkg_barrier_has_channel(pkg_session *session, pkg_text name)
{
  const char *wanted= thd_of(session)->strmake(name.data, name.length);
  if (!wanted || !mysqld_server_started)
    return true;
  channel_map.rdlock();
  const bool exists= Master_info::is_configured(channel_map.get_mi(wanted));
  channel_map.unlock();
  return exists;
}

// For a row event or a statement, the server reports again, with the session's error.
void pkg_barrier_report(pkg_session *session, unsigned code, pkg_text message)
{
  const int length= int(message.length);
  my_printf_error(code, "%.*s", MYF(0), length, message.data);
  thd_of(session)->rli_slave->report(ERROR_LEVEL, code, "%.*s", length, message.data);
}

bool pkg_barrier_is_stopping(pkg_session *session)
{
  THD *thd= thd_of(session);
  return connection_events_loop_aborted() || thd->killed || thd->rli_slave->abort_slave;
}

// A worker that fails kills the coordinator. Before a crash, a group may have been left unfinished.
// Without workers, nothing is left to commit, and `gaq` is not even initialised.
bool pkg_barrier_commit_earlier_work(pkg_session *session)
{
  Relay_log_info *rli= thd_of(session)->rli_slave;
  while (!pkg_barrier_is_stopping(session) && rli->is_parallel_exec() &&
         rli->gaq->get_length() > rli->is_mts_in_group())
  {
    if (mta_checkpoint_routine(rli, !rli->is_mts_in_group()))
      return false;
    pkg::barrier::pause();
  }
  return !pkg_barrier_is_stopping(session);
}

void pkg_barrier_show_state(pkg_session *session, pkg_text state)
{
  thd_of(session)->set_proc_info(lasting_copy(state));
}

bool pkg_barrier_has_committed(pkg_text id)
{
  char terminated[Gtid::MAX_TEXT_LENGTH + 1];
  strmake(terminated, id.data, std::min(id.length, sizeof terminated - 1));
  if (!Gtid::is_valid(terminated))
    return false;
  Gtid gtid;
  global_tsid_lock->wrlock();
  const bool has_committed=
      compat::parse(gtid, terminated) && gtid_state->get_executed_gtids()->contains_gtid(gtid);
  global_tsid_lock->unlock();
  return has_committed;
}
