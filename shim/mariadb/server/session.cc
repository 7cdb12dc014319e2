#include "mariadb/server/session.h"

#include <log.h>
#include <sp_rcontext.h>
#include <wsrep_mysqld.h>

#include "common/server/session_exports.h"

namespace pkg
{
namespace
{

// The server keeps `rli_fake` from a session's first BINLOG statement, even through a reset or a
// change of user. Those do clear the session's counters and variables.
bool replays_binlog(THD *thd)
{
  return thd->rli_fake && (thd->main_security_ctx.master_access & PRIV_STMT_BINLOG) != NO_ACL &&
         (thd->status_var.com_stat[SQLCOM_BINLOG_BASE64_EVENT] || thd->variables.pseudo_slave_mode);
}

// Each running program adds a list of conditions to the session's own. The handlers of a calling
// program are out of sight.
bool may_have_handler(THD *thd)
{
  if (!thd->spcont)
    return false;
  Diagnostics_area::Warning_info_list::Iterator lists(thd->get_stmt_da()->m_wi_stack);
  return thd->spcont->m_handlers.elements() || (lists++ && lists++ && lists++);
}

} // namespace

bool is_clustered(THD *thd) { return WSREP_NNULL(thd); }

pkg_ddl_actor actor_of(THD *thd)
{
  const Security_context &account= *thd->security_ctx;
  pkg_ddl_actor actor{};
  actor.session= session_of(thd);
  actor.origin= IF_WSREP(thd->wsrep_applier, false)        ? PKG_FROM_CLUSTER
                : thd->slave_thread || replays_binlog(thd) ? PKG_FROM_REPLICATION
                                                           : PKG_FROM_CLIENT;
  actor.user= text(Lex_cstring_strlen(account.priv_user));
  actor.host= text(Lex_cstring_strlen(account.priv_host));
  actor.statement_bytes= thd->query_length();
  actor.may_bypass= (account.master_access & SUPER_ACL) != NO_ACL;
  actor.may_configure= (account.master_access & PRIV_SET_GLOBAL_SYSTEM_VARIABLE) != NO_ACL;
  actor.clustered= is_clustered(thd);
  actor.writes_binlog= mysql_bin_log.is_open() && (thd->variables.option_bits & OPTION_BIN_LOG);
  actor.logs_statements= actor.writes_binlog && thd->variables.binlog_format == BINLOG_FORMAT_STMT;
  actor.read_only= opt_readonly;
  actor.may_have_handler= may_have_handler(thd);
  return actor;
}

} // namespace pkg

using namespace pkg;

void pkg_log(pkg_severity severity, pkg_text line)
{
  const auto print= severity == PKG_ERROR     ? sql_print_error
                    : severity == PKG_WARNING ? sql_print_warning
                                              : sql_print_information;
  print("%.*s", int(line.length), line.data);
}

void pkg_guard_raise(pkg_session *session, pkg_severity severity, unsigned code, pkg_text message)
{
  THD *thd= thd_of(session);
  char terminated[MYSQL_ERRMSG_SIZE];
  strmake(terminated, message.data, std::min(message.length, sizeof terminated - 1));
  if (severity == PKG_ERROR)
    return my_message_sql(code, terminated, MYF(0));
  // A strict sql_mode would turn a warning into an error.
  const Abort_on_warning_instant_set lenient(thd, false);
  const auto level=
      severity == PKG_NOTE ? Sql_condition::WARN_LEVEL_NOTE : Sql_condition::WARN_LEVEL_WARN;
  push_warning(thd, level, code, terminated);
}

pkg_text pkg_guard_assigned_text(pkg_session *session, void *value)
{
  // The plugin API hands out the value's bytes, but not their character set.
  struct Holder : st_mysql_value
  {
    Item *item;
  };
  String buffer, converted;
  const String *given= static_cast<Holder *>(value)->item->val_str(&buffer);
  uint unconvertible;
  if (!given || converted.copy(given->ptr(), given->length(), given->charset(),
                               &my_charset_utf8mb4_bin, &unconvertible))
    return {nullptr, 0};
  return pkg_guard_keep(session, {converted.ptr(), converted.length()});
}
