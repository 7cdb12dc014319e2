// What Rust calls.
#include "mariadb/guard/hooks.h"

#include <set_var.h>
#include <sql_parse.h>
#include <sys_vars_shared.h>

using namespace pkg;
using namespace pkg::guard;

namespace
{

bool is_for_one_statement(THD *thd, const set_var *assignment)
{
  List_iterator_fast<set_var_base> assignments(thd->lex->stmt_var_list);
  while (const set_var_base *listed= assignments++)
    if (listed == assignment)
      return true;
  return false;
}

bool check_bypass(sys_var *variable, THD *thd, set_var *assignment)
{
  const bool on= assignment->value && *reinterpret_cast<my_bool *>(&assignment->save_result);
  if (on && check_global_access(thd, SUPER_ACL))
    return true;
  // A global value would become every new connection's.
  if (assignment->type == OPT_GLOBAL)
    my_error(ER_LOCAL_VARIABLE, MYF(0), variable->name.str);
  // That text would be logged, and would stop a replica without the plugin.
  else if (is_for_one_statement(thd, assignment))
    my_error(ER_SET_STATEMENT_NOT_SUPPORTED, MYF(0), variable->name.str);
  else
    return false;
  return true;
}

// A check through the plugin API sees neither the scope of a SET nor SET ... = DEFAULT.
sys_var *restrict_bypass()
{
  mysql_prlock_wrlock(&LOCK_system_variables_hash);
  sys_var *bypass= intern_find_sys_var(STRING_WITH_LEN("pk_guard_bypass"));
  if (bypass)
    bypass->on_check= check_bypass;
  mysql_prlock_unlock(&LOCK_system_variables_hash);
  return bypass;
}

} // namespace

bool pkg_guard_install(const pkg_guard_callbacks *callbacks)
{
  if (!rust)
    rust= callbacks;
  sys_var *bypass= restrict_bypass();
  return bypass && hook_programs(bypass) && hook_engines() && hook_create() && hook_alter();
}

void pkg_guard_remove()
{
  if (!rust)
    return;
  unhook_alter();
  unhook_create();
  unhook_engines();
  unhook_programs();
}

bool pkg_guard_names_ignore_case() { return lower_case_table_names; }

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

pkg_text pkg_guard_keep(pkg_session *session, pkg_text text)
{
  const char *copy=
      text.length ? strmake_root(thd_of(session)->mem_root, text.data, text.length) : nullptr;
  return copy ? pkg_text{copy, text.length} : pkg_text{"", 0};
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
