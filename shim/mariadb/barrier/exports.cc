// What Rust calls.
#include "mariadb/barrier/statement.h"

#include <discover.h>
#include <sql_table.h>

using namespace pkg;
using namespace pkg::barrier;

const pkg_barrier_callbacks *pkg::barrier::rust;

bool pkg_barrier_install(const pkg_barrier_callbacks *callbacks)
{
  rust= callbacks;
  return hook_applier() && hook_gate();
}

void pkg_barrier_remove()
{
  unhook_gate();
  unhook_applier();
}

void pkg_barrier_lock_variables(bool locks)
{
  if (locks)
    mysql_mutex_lock(&LOCK_global_system_variables);
  else
    mysql_mutex_unlock(&LOCK_global_system_variables);
}

bool pkg_barrier_has_channel(pkg_session *session, pkg_text name)
{
  THD *thd= thd_of(session);
  const guard::Silence silence(thd, true);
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

// Each new definition has a random version in its .frm. What leaves that alone, such as TRUNCATE,
// may run twice, apart from EXCHANGE PARTITION, which renames files.
bool pkg_barrier_identify(pkg_session *session, pkg_table_name name, bool exchanges,
                          uint64_t *identity)
{
  THD *thd= thd_of(session);
  const char *schema= thd->strmake(name.schema.data, name.schema.length);
  const char *table= thd->strmake(name.table.data, name.table.length);
  if (!schema || !table)
    return false;
  char path[FN_REFLEN + 1];
  const auto find= [&](const char *extension)
  {
    MY_STAT status;
    build_table_filename(path, FN_REFLEN, schema, table, extension, 0);
    return my_stat(path, &status, MYF(0)) ? uint64_t(status.st_ino) : 0;
  };
  *identity= 0;
  if (exchanges)
    *identity= find(".ibd") ^ find(".MYD") ^ find(".MAD");
  else if (!name.table.length)
    *identity= find("") != 0;
  else if (find(reg_ext))
  {
    build_table_filename(path, FN_REFLEN, schema, table, "", 0);
    const uchar *definition;
    size_t length;
    if (readfrm(path, &definition, &length))
      return false;
    *identity= my_checksum(0, definition, length);
    my_free(const_cast<uchar *>(definition));
  }
  return true;
}

// The GTID is recorded in a later step.
bool pkg_barrier_has_committed(pkg_text) { return false; }
