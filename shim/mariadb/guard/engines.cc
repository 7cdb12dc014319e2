// The hooks on every storage engine, which see each new definition and each drop before it does.
#include "mariadb/guard/hooks.h"

#include <discover.h>

#include "common/key_column.h"
#include "mariadb/engine_list.h"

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
  decltype(handlerton::drop_table) drop;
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

bool has_locked_names(THD *thd)
{
  for (const TABLE_LIST *name= thd->lex->query_tables; name; name= name->next_local)
    if (thd->mdl_context.is_lock_owner(MDL_key::TABLE, name->db.str, name->table_name.str,
                                       MDL_EXCLUSIVE))
      return true;
  return false;
}

// RENAME TABLE has no hook of its own. With all its names locked, it first looks whether the new
// name is vacant, and later asks for a handler.
bool is_refused_rename()
{
  THD *thd= current_thd;
  // The command outlasts the statement, but the text and the locks do not.
  if (!thd || thd->lex->sql_command != SQLCOM_RENAME_TABLE || !thd->query() ||
      !thd->mdl_context.has_locks())
    return false;
  if (last_rename.statement != thd->query_id)
  {
    // A session may hold other locks, such as GET_LOCK's, while a cluster looks at the names.
    if (!has_locked_names(thd))
      return false;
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
  handler *file= originals[engine->slot].create(engine, share, memory);
  if (file && share && share->tmp_table == NO_TMP_TABLE && memory != &share->mem_root)
    key::notice(file, share);
  return file;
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

// An ALTER drops only its own copies, and a CREATE that has shown its new table only that one.
bool drops_users_tables(THD *thd)
{
  switch (thd->lex->sql_command)
  {
  case SQLCOM_DROP_TABLE:
  case SQLCOM_DROP_SEQUENCE:
  case SQLCOM_DROP_DB:
  case SQLCOM_CREATE_DB:
    return true;
  case SQLCOM_CREATE_TABLE:
    return expected.statement == thd->query_id;
  default:
    return false;
  }
}

int drop_table(handlerton *engine, const char *path)
{
  if (THD *thd= current_thd; thd && drops_users_tables(thd))
  {
    // The old definition is read here, and must not pass for the new one.
    const query_id_t statement= std::exchange(expected.statement, 0);
    report_drop(thd, path);
    expected.statement= statement;
  }
  return originals[engine->slot].drop(engine, path);
}

// The server asks every engine about a name that has no file. Views reach no engine in any other
// way, and CREATE VIEW asks just before it writes its file.
int look_for_table(handlerton *, const char *schema, const char *table)
{
  THD *thd= current_thd;
  if (thd && thd->lex->sql_command == SQLCOM_CREATE_VIEW &&
      thd->mdl_context.is_lock_owner(MDL_key::TABLE, schema, table, MDL_EXCLUSIVE))
  {
    const pkg_table_name name{text(Lex_cstring_strlen(schema)), text(Lex_cstring_strlen(table))};
    rust->taken_by_view(&name);
  }
  is_refused_rename();
  return 0;
}

int find_nothing(handlerton *, const char *, const char *) { return 0; }

// It is in every server, and no table's file names it, so its answer never stands for a table.
bool is_sequence_wrapper(const handlerton *engine)
{
  return !strcmp(hton_name(engine)->str, "SQL_SEQUENCE");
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
  wrap(engine->drop_table, original.drop, drop_table);
  const auto finder= engine->discover_table_existence;
  if (is_sequence_wrapper(engine) && (!finder || finder == find_nothing))
    __atomic_store_n(&engine->discover_table_existence, &look_for_table, __ATOMIC_RELEASE);
}

void unhook(handlerton *engine)
{
  const auto &original= originals[engine->slot];
  unwrap(engine->drop_table, original.drop, drop_table);
  // The server tests this slot and then calls it, so it can never be null again.
  unwrap(engine->discover_table_existence, &find_nothing, &look_for_table);
  unwrap(engine->create, original.create, create_handler);
  unwrap(engine->discover_table_structure, original.discover, discover_table);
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
  for_each_engine(hook);
  return true;
}

void unhook_engines()
{
  engine_start.remove();
  for_each_engine(unhook);
}

} // namespace pkg::guard
