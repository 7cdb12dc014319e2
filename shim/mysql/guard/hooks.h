// The guard's hooks. Those on statements refuse or rewrite before the server has done anything.
// The one on engines has the last word, on the definition that the server has built.
#pragma once

#include "mysql/guard/facts.h"
#include "mysql/server/hooks.h"

namespace pkg::guard
{

bool hook_statements();
bool hook_selection();
bool hook_engines();

using Execute= bool(Sql_cmd *, THD *);

// The server builds and upgrades its own tables before there are accounts to ask about.
inline bool is_bootstrapping(const THD *thd)
{
  return thd->is_bootstrap_system_thread() && !thd->is_init_file_system_thread();
}

// These run a statement through the server's `execute`, and return true on error.
bool guard_create(Sql_cmd *command, THD *thd, Execute *execute);
bool guard_alter(Sql_cmd *command, THD *thd, Execute *execute);
bool guard_import(Sql_cmd *command, THD *thd, Execute *execute);

// True after an error too. The answer may be outdated at once.
bool name_is_taken(THD *thd, const Table_ref *target);

// Judges the current RENAME TABLE.
bool refuses_rename(THD *thd);

// Tells Rust what has each name that the current DROP has locked.
void report_drops(THD *thd);

// While it lives, the first definition of this table that reaches an engine is judged.
class Expectation
{
public:
  // `note` goes to the client if the table is allowed.
  Expectation(const pkg_ddl &ddl, pkg_text note= {});
  ~Expectation();
  Expectation(const Expectation &)= delete;

  bool was_met() const { return m_was_met; }
  bool refuses(const TABLE_SHARE *share);

private:
  bool is_about(const TABLE_SHARE *share) const;

  pkg_ddl m_ddl;
  const pkg_text m_note;
  Expectation *const m_outer;
  bool m_was_met= false, m_has_refused= false;
};

} // namespace pkg::guard
