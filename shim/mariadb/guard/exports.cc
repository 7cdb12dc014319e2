// What Rust calls.
#include "mariadb/guard/hooks.h"

#include <set_var.h>
#include <sp_head.h>
#include <sql_parse.h>
#include <sys_vars_shared.h>

#include "common/guard/programs.h"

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
  open_part(GUARD);
  sys_var *bypass= restrict_bypass();
  return bypass && hook_programs(bypass) && hook_engines() && hook_create() && hook_alter();
}

void pkg_guard_remove() { hooks::close_part(GUARD); }
