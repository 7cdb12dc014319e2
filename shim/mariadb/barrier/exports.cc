// What Rust calls.
#include "mariadb/barrier/statement.h"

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

bool pkg_barrier_has_channel(pkg_session *session, pkg_text name)
{
  THD *thd= thd_of(session);
  const Silence silence(thd, true);
  const LEX_CSTRING wanted{thd->strmake(name.data, name.length), name.length};
  Master_info *source= wanted.str && name.length < MAX_CONNECTION_NAME
                           ? get_master_info(&wanted, Sql_condition::WARN_LEVEL_NOTE)
                           : nullptr;
  const bool exists= source && source->host[0];
  if (source)
    source->release();
  return exists;
}

// For a row event, the server reports again, with the session's error.
void pkg_barrier_report(pkg_session *session, unsigned code, pkg_text message)
{
  const int length= int(message.length);
  my_printf_error(code, "%.*s", MYF(0), length, message.data);
  thd_of(session)->rgi_slave->rli->report(ERROR_LEVEL, code, nullptr, "%.*s", length, message.data);
}

bool pkg_barrier_is_stopping(pkg_session *session)
{
  THD *thd= thd_of(session);
  return abort_loop || thd->killed || thd->rgi_slave->rli->abort_slave;
}

// A worker that fails stops the channel.
bool pkg_barrier_commit_earlier_work(pkg_session *session)
{
  THD *thd= thd_of(session);
  Relay_log_info *rli= thd->rgi_slave->rli;
  return !(rli->mi->using_parallel() && rli->parallel.wait_for_workers_idle(thd)) &&
         !rli->last_error().number && !pkg_barrier_is_stopping(session);
}

void pkg_barrier_show_state(pkg_session *session, pkg_text state)
{
  thd_of(session)->proc_info= lasting_copy(state);
}

// The GTID is recorded in a later step.
bool pkg_barrier_has_committed(pkg_text) { return false; }
