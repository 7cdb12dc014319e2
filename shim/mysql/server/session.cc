#include "mysql/server/session.h"

#include <sql/auth/auth_acls.h>
#include <sql/binlog.h>
#include <sql/log.h>
#include <sql/mysqld.h>
#include <sql/sp_rcontext.h>
#include <sql/sql_plugin_var.h>

#include "common/server/session_exports.h"

namespace pkg
{
namespace
{

bool holds_super_or(Security_context *account, std::initializer_list<std::string_view> privileges)
{
  return account->check_access(SUPER_ACL) ||
         any_of(privileges, [account](std::string_view name)
                { return account->has_global_grant(name.data(), name.size()).first; });
}

// The server keeps `rli_fake` from a session's first BINLOG statement, even through a reset or a
// change of user. Those do clear the session's counters and variables.
bool replays_binlog(THD *thd)
{
  return thd->rli_fake &&
         (thd->status_var.com_stat[SQLCOM_BINLOG_BASE64_EVENT] ||
          thd->variables.pseudo_replica_mode) &&
         holds_super_or(&thd->m_main_security_ctx, {"BINLOG_ADMIN", "REPLICATION_APPLIER"});
}

// Each running program stacks a diagnostics area on the session's own. The handlers of a calling
// program are out of sight.
bool may_have_handler(THD *thd)
{
  const Diagnostics_area *outer= thd->get_stmt_da()->stacked_da();
  return thd->sp_runtime_ctx &&
         (!thd->sp_runtime_ctx->m_visible_handlers.empty() || (outer && outer->stacked_da()));
}

} // namespace

// As for the server's own restricted session variables.
bool may_bypass(THD *thd)
{
  return holds_super_or(thd->security_context(),
                        {"SESSION_VARIABLES_ADMIN", "SYSTEM_VARIABLES_ADMIN"});
}

pkg_ddl_actor actor_of(THD *thd)
{
  pkg_ddl_actor actor{};
  actor.session= session_of(thd);
  actor.origin= thd->slave_thread || replays_binlog(thd) ? PKG_FROM_REPLICATION : PKG_FROM_CLIENT;
  actor.user= text(thd->security_context()->priv_user());
  actor.host= text(thd->security_context()->priv_host());
  actor.statement_bytes= thd->query().length;
  actor.may_bypass= may_bypass(thd);
  actor.may_configure= holds_super_or(thd->security_context(), {"SYSTEM_VARIABLES_ADMIN"});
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
  const longlong level= severity == PKG_ERROR          ? ERROR_LEVEL
                        : severity == PKG_WARNING      ? WARNING_LEVEL
                        : severity == PKG_ANNOUNCEMENT ? SYSTEM_LEVEL
                                                       : INFORMATION_LEVEL;
  log_message(LOG_TYPE_ERROR, LOG_ITEM_LOG_PRIO, level, LOG_ITEM_SQL_ERRCODE,
              longlong(ER_LOG_PRINTF_MSG), LOG_ITEM_LOG_MESSAGE, "%.*s", int(line.length),
              line.data);
}

void pkg_guard_raise(pkg_session *session, pkg_severity severity, unsigned code, pkg_text message)
{
  const int length= int(message.length);
  if (severity == PKG_ERROR)
    return my_printf_error(code, "%.*s", MYF(0), length, message.data);
  const auto level= severity == PKG_NOTE ? Sql_condition::SL_NOTE : Sql_condition::SL_WARNING;
  push_warning_printf(thd_of(session), level, code, "%.*s", length, message.data);
}

pkg_text pkg_guard_assigned_text(pkg_session *session, void *value)
{
  // The plugin API hands out the value's bytes, but not their character set.
  String buffer, converted;
  const String *given= static_cast<st_item_value_holder *>(value)->item->val_str(&buffer);
  uint unconvertible;
  if (!given || converted.copy(given->ptr(), given->length(), given->charset(),
                               &my_charset_utf8mb4_bin, &unconvertible))
    return {nullptr, 0};
  return pkg_guard_keep(session, {converted.ptr(), converted.length()});
}
