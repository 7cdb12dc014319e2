// Notices the plugin's variables in a routine, trigger or event that is being defined.
#include "mysql/guard/hooks.h"

#include <sql/set_var.h>
#include <sql/sp_head.h>

namespace pkg::guard
{
namespace
{

// The parser calls this for each variable that it looks up, with the list of variables locked.
Hook<sys_var_pluginvar *(sys_var *)> lookup;

thread_local query_id_t last_reported;

// The server also parses a stored program to run it, but not from the statement's own text. An
// event's worker is the exception. A block that is not stored has no name.
bool is_defining_program(THD *thd)
{
  const sp_head *program= thd->lex->sphead;
  return program && program->m_name.length && thd->m_parser_state &&
         thd->m_parser_state->m_lip.get_buf() == thd->query().str &&
         (thd->system_thread != SYSTEM_THREAD_EVENT_WORKER || thd->sp_runtime_ctx);
}

sys_var_pluginvar *look_up(sys_var *variable)
{
  THD *thd= current_thd;
  if (thd && is_prefix(variable->name.str, "pk_guard_") && is_defining_program(thd) &&
      std::exchange(last_reported, thd->query_id) != thd->query_id)
  {
    const pkg_ddl_actor actor= actor_of(thd);
    rust->program_names_variable(&actor, text(variable->name));
  }
  return lookup.original(variable);
}

} // namespace

bool hook_programs(sys_var *one_of_ours)
{
  return lookup.install(vtable_of(one_of_ours) + slot_of(&sys_var::cast_pluginvar), look_up);
}

void unhook_programs() { lookup.remove(); }

} // namespace pkg::guard
