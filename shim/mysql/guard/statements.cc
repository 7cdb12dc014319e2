// The hooks on the `execute` of the statements that can leave a table without a key.
#include "mysql/guard/hooks.h"

extern "C" void *_ZTV20Sql_cmd_create_table[], *_ZTV19Sql_cmd_alter_table[],
    *_ZTV18Sql_cmd_drop_index[], *_ZTV20Sql_cmd_import_table[];

namespace pkg::guard
{
namespace
{

template <void **vtable, bool guard(Sql_cmd *, THD *, Execute *)> struct StatementHook
{
  static inline Hook<Execute> hook;

  static bool execute(Sql_cmd *command, THD *thd)
  {
    return is_guarded(thd) ? guard(command, thd, hook.original) : hook.original(command, thd);
  }

  static bool install() { return hook.install(slot_in(vtable, &Sql_cmd::execute), execute); }
};

using CreateTable= StatementHook<_ZTV20Sql_cmd_create_table, guard_create>;
using AlterTable= StatementHook<_ZTV19Sql_cmd_alter_table, guard_alter>;
using DropIndex= StatementHook<_ZTV18Sql_cmd_drop_index, guard_alter>;
using ImportTable= StatementHook<_ZTV20Sql_cmd_import_table, guard_import>;

} // namespace

bool execute_alter(Sql_cmd *command, THD *thd) { return AlterTable::hook.original(command, thd); }

bool hook_statements()
{
  return CreateTable::install() && AlterTable::install() && DropIndex::install() &&
         ImportTable::install();
}

void unhook_statements()
{
  CreateTable::hook.remove();
  AlterTable::hook.remove();
  DropIndex::hook.remove();
  ImportTable::hook.remove();
}

} // namespace pkg::guard
