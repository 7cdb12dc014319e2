// The hook on the opening of a statement's tables.
#include "mariadb/key/hooks.h"

#include <log.h>
#include <sql_base.h>
#include <sql_parse.h>

extern "C" void *_ZTV23DML_prelocking_strategy[], *_ZTV31Multiupdate_prelocking_strategy[];

namespace pkg::key
{
namespace
{

// Under MIXED the server turns to rows by itself. The mark also spares the warning of an unsafe
// statement.
void prepare_writes(THD *thd)
{
  const bool logs_statements=
      thd->variables.binlog_format == BINLOG_FORMAT_STMT && mysql_bin_log.is_open();
  for (const TABLE_LIST *used= thd->lex->query_tables; used; used= used->next_global)
    if (Field *key=
            used->table && used->lock_type >= TL_FIRST_WRITE ? column_of(used->table) : nullptr)
    {
      hasten_default(key);
      if (logs_statements)
        thd->lex->set_stmt_row_injection();
    }
}

template <void **vtable> struct OpeningHook
{
  static inline Hook<bool(Prelocking_strategy *, THD *)> hook;

  static bool after_opening(Prelocking_strategy *strategy, THD *thd)
  {
    if (hook.original(strategy, thd))
      return true;
    // Galera opens its own tables between statements, while `lex` points into freed memory.
    if (!thd->query())
      return false;
    if (sqlcom_can_generate_row_events(thd))
      prepare_writes(thd);
    if (thd->lex->sql_command == SQLCOM_UPDATE)
      prepare_fill(thd);
    else if (thd->lex->sql_command == SQLCOM_LOAD)
      prepare_load(thd);
    return false;
  }

  static bool install()
  {
    return hook.install(slot_in(vtable, &Prelocking_strategy::handle_end), after_opening);
  }
};

using Statements= OpeningHook<_ZTV23DML_prelocking_strategy>;
using Updates= OpeningHook<_ZTV31Multiupdate_prelocking_strategy>;

} // namespace

bool hook_statements() { return Statements::install() && Updates::install(); }

void unhook_statements()
{
  Statements::hook.remove();
  Updates::hook.remove();
}

const pkg_key_callbacks *rust;

} // namespace pkg::key

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  pkg::key::rust= callbacks;
  return pkg::key::hook_statements() && pkg::key::hook_applier() && pkg::key::hook_listings();
}

void pkg_key_remove()
{
  pkg::key::unhook_listings();
  pkg::key::unhook_applier();
  pkg::key::unhook_statements();
}
