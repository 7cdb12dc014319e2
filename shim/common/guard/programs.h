// Notices the plugin's variables in a routine, trigger or event that is being defined.
#pragma once

namespace pkg::guard
{

// The server also parses a stored program to run it, but not from the statement's own text. An
// event's worker is the exception. A block that is not stored has no name.
inline bool is_defining_program(THD *thd)
{
  const sp_head *program= thd->lex->sphead;
  return program && program->m_name.length && thd->m_parser_state &&
         thd->m_parser_state->m_lip.get_buf() == current_text(thd).str &&
         (thd->system_thread != SYSTEM_THREAD_EVENT_WORKER || is_running_program(thd));
}

// The parser calls this for each variable that it looks up, with the list of variables locked.
inline sys_var_pluginvar *look_up(sys_var *variable)
{
  thread_local query_id_t last_reported;
  THD *thd= current_thd;
  if (thd && is_prefix(variable->name.str, "pk_guard_") && is_defining_program(thd) &&
      std::exchange(last_reported, thd->query_id) != thd->query_id)
  {
    const pkg_ddl_actor actor= actor_of(thd);
    rust->program_names_variable(&actor, text(variable->name));
  }
  return hooks::look_up_variable.pass(GUARD, variable);
}

inline bool hook_programs(sys_var *one_of_ours)
{
  return hooks::look_up_variable.subscribe(
      GUARD, look_up, vtable_of(one_of_ours) + slot_of(&sys_var::cast_pluginvar));
}

} // namespace pkg::guard
