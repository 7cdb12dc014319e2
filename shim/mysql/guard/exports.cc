// What Rust calls.
#include "mysql/guard/hooks.h"

#include <sql/mysqld.h>
#include <sql/set_var.h>
#include <sql/sql_plugin_var.h>
#include <sql/sys_vars_shared.h>

using namespace pkg;
using namespace pkg::guard;

namespace
{

bool check_bypass(sys_var *, THD *thd, set_var *assignment)
{
  const bool on= assignment->value && *reinterpret_cast<bool *>(&assignment->save_result);
  if (on && !may_bypass(thd))
    my_error(ER_SPECIFIC_ACCESS_DENIED_ERROR, MYF(0),
             "SUPER, SYSTEM_VARIABLES_ADMIN or SESSION_VARIABLES_ADMIN");
  return thd->is_error();
}

// The plugin API cannot say that a variable has no global value.
sys_var *restrict_bypass()
{
  PolyLock_rwlock variables(&LOCK_system_variables_hash);
  const AutoWLock lock(&variables);
  sys_var *bypass= intern_find_sys_var(STRING_WITH_LEN("pk_guard_bypass"));
  if (bypass)
  {
    bypass->flags= (bypass->flags & ~sys_var::SCOPE_MASK) | sys_var::ONLY_SESSION;
    bypass->on_check= check_bypass;
  }
  return bypass;
}

} // namespace

bool pkg_guard_install(const pkg_guard_callbacks *callbacks)
{
  if (!rust)
    rust= callbacks;
  sys_var *bypass= restrict_bypass();
  return bypass && hook_programs(bypass) && hook_engines() && hook_selection() && hook_statements();
}

void pkg_guard_remove()
{
  if (!rust)
    return;
  unhook_statements();
  unhook_selection();
  unhook_engines();
  unhook_programs();
}

bool pkg_guard_names_ignore_case() { return lower_case_table_names; }

void pkg_guard_raise(pkg_session *session, pkg_severity severity, unsigned code, pkg_text message)
{
  const int length= int(message.length);
  if (severity == PKG_ERROR)
    return my_printf_error(code, "%.*s", MYF(0), length, message.data);
  const auto level= severity == PKG_NOTE ? Sql_condition::SL_NOTE : Sql_condition::SL_WARNING;
  push_warning_printf(thd_of(session), level, code, "%.*s", length, message.data);
}

pkg_text pkg_guard_keep(pkg_session *session, pkg_text text)
{
  const char *copy= text.length ? thd_of(session)->strmake(text.data, text.length) : nullptr;
  return copy ? pkg_text{copy, text.length} : pkg_text{"", 0};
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
