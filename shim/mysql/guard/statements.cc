// The hooks on the `execute` of the statements that can leave a table without a key.
#include "mysql/guard/hooks.h"

namespace pkg::guard
{
namespace
{

template <hooks::Execution &slot, bool guard(Sql_cmd *, THD *, Execute *)> bool hook()
{
  const auto execute= [](Sql_cmd *command, THD *thd)
  {
    return is_bootstrapping(thd) ? slot.pass(GUARD, command, thd)
                                 : guard(command, thd, slot.next(GUARD));
  };
  return slot.subscribe(GUARD, execute);
}

} // namespace

bool hook_statements()
{
  return hook<hooks::create_table, guard_create>() && hook<hooks::alter_table, guard_alter>() &&
         hook<hooks::drop_index, guard_alter>() && hook<hooks::import_table, guard_import>();
}

} // namespace pkg::guard
