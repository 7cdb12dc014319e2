// The hook on every storage engine, which sees each table's definition before the engine does.
#include "mariadb/guard/hooks.h"

#include <discover.h>
#include <sql_plugin.h>

using Plugin_function= int(void *);
extern Plugin_function *plugin_type_initialize[];

namespace pkg::guard
{
namespace
{

// By the engine's slot. An entry outlives its hook, for calls in flight.
struct
{
  decltype(handlerton::create) create;
  decltype(handlerton::discover_table_structure) discover;
} originals[MAX_HA];

Hook<Plugin_function> engine_start;

// A statement stays on one thread, and its id is never used again.
thread_local struct
{
  query_id_t statement;
  pkg_ddl_kind kind;
  pkg_ddl_stage stage;
} expected;

thread_local struct
{
  query_id_t statement;
  bool refused;
} last_rename;

bool refuses_table(const TABLE_SHARE *share)
{
  THD *thd= current_thd;
  // A vector index is a hidden table of its own.
  if (!thd || !expected.statement || expected.statement != thd->query_id ||
      strstr(share->path.str, "#i#"))
    return false;
  expected.statement= 0;

  pkg_ddl ddl= describe_statement(thd, expected.kind, expected.stage, share->db, share->table_name);
  ddl.after= describe(thd, share);
  if (ddl.kind == PKG_DDL_ALTER)
  {
    const TABLE_SHARE *old= thd->lex->query_tables->table->s;
    ddl.old_name= name_of(old);
    ddl.before= describe(thd, old);
  }
  return judge(ddl).action == PKG_REFUSE;
}

// RENAME TABLE has no hook of its own. It asks for its first handler with all its names locked.
bool is_refused_rename()
{
  THD *thd= current_thd;
  // The command outlasts the statement, but the text and the locks do not.
  if (!thd || thd->lex->sql_command != SQLCOM_RENAME_TABLE || !thd->query() ||
      !thd->mdl_context.has_locks())
    return false;
  if (last_rename.statement != thd->query_id)
  {
    last_rename= {thd->query_id, false};
    last_rename.refused= refuses_rename(thd, PKG_FINAL);
  }
  return last_rename.refused;
}

handler *create_handler(handlerton *engine, TABLE_SHARE *share, MEM_ROOT *memory)
{
  if (!share)
  {
    if (is_refused_rename())
      return new (memory) Inert_handler(engine, nullptr);
  }
  // A new definition gets one handler on its own memory while it is read, and one when complete.
  else if (share->tmp_table == INTERNAL_TMP_TABLE && share->tabledef_version.length &&
           memory != &share->mem_root && refuses_table(share))
    return nullptr;
  return originals[engine->slot].create(engine, share, memory);
}

int discover_table(handlerton *engine, THD *thd, TABLE_SHARE *share, HA_CREATE_INFO *options)
{
  const int error= originals[engine->slot].discover(engine, thd, share, options);
  if (error || !refuses_table(share))
    return error;
  // After an error the server expects neither the file nor a reference to the engine.
  deletefrm(share->path.str);
  plugin_unlock(nullptr, share->db_plugin);
  return EPERM;
}

template <typename Function> void wrap(Function &slot, Function &original, Function hook)
{
  if (!slot || slot == hook)
    return;
  original= slot;
  __atomic_store_n(&slot, hook, __ATOMIC_RELEASE);
}

template <typename Function> void unwrap(Function &slot, Function original, Function hook)
{
  if (slot == hook)
    __atomic_store_n(&slot, original, __ATOMIC_RELEASE);
}

void hook(handlerton *engine)
{
  auto &original= originals[engine->slot];
  wrap(engine->create, original.create, create_handler);
  wrap(engine->discover_table_structure, original.discover, discover_table);
}

void unhook(handlerton *engine)
{
  const auto &original= originals[engine->slot];
  unwrap(engine->create, original.create, create_handler);
  unwrap(engine->discover_table_structure, original.discover, discover_table);
}

// An engine that is being uninstalled serves its open tables until they close.
template <void action(handlerton *)> void for_each_engine()
{
  const auto visit= [](THD *, plugin_ref plugin, void *) -> my_bool
  {
    action(plugin_hton(plugin));
    return false;
  };
  plugin_foreach_with_mask(nullptr, visit, MYSQL_STORAGE_ENGINE_PLUGIN,
                           PLUGIN_IS_READY | PLUGIN_IS_DELETED, nullptr);
}

int start_engine(void *plugin)
{
  const int error= engine_start.original(plugin);
  if (!error)
    hook(static_cast<handlerton *>(static_cast<st_plugin_int *>(plugin)->data));
  return error;
}

} // namespace

void expect_table(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage)
{
  expected= {thd->query_id, kind, stage};
}

bool hook_engines()
{
  void *slot= &plugin_type_initialize[MYSQL_STORAGE_ENGINE_PLUGIN];
  if (!engine_start.install(static_cast<void **>(slot), start_engine))
    return false;
  for_each_engine<hook>();
  return true;
}

void unhook_engines()
{
  engine_start.remove();
  for_each_engine<unhook>();
}

} // namespace pkg::guard
