// What Rust calls.
#include "mysql/guard/hooks.h"

#include <sql/mysqld.h>
#include <sql/set_var.h>
#include <sql/sp_head.h>
#include <sql/sql_plugin_var.h>
#include <sql/sys_vars_shared.h>

#include "common/guard/programs.h"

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
  open_part(GUARD);
  sys_var *bypass= restrict_bypass();
  return bypass && hook_programs(bypass) && hook_engines() && hook_selection() && hook_statements();
}

void pkg_guard_remove() { hooks::close_part(GUARD); }
