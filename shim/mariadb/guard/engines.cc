// The hooks on every storage engine, which see each new definition and each drop before it does.
#include "mariadb/guard/hooks.h"

#include <discover.h>

namespace pkg::guard
{
namespace
{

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
  return hooks::create_handler.of(engine).pass(GUARD, engine, share, memory);
}

int discover_table(handlerton *engine, THD *thd, TABLE_SHARE *share, HA_CREATE_INFO *options)
{
  const int error=
      hooks::discover_table_structure.of(engine).pass(GUARD, engine, thd, share, options);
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
  return hooks::drop_table.of(engine).pass(GUARD, engine, path);
}

// The server asks every engine about a name that has no file. Views reach no engine in any other
// way, and CREATE VIEW asks just before it writes its file.
int look_for_table(handlerton *engine, const char *schema, const char *table)
{
  THD *thd= current_thd;
  if (thd && thd->lex->sql_command == SQLCOM_CREATE_VIEW &&
      thd->mdl_context.is_lock_owner(MDL_key::TABLE, schema, table, MDL_EXCLUSIVE))
  {
    const pkg_table_name name{text(Lex_cstring_strlen(schema)), text(Lex_cstring_strlen(table))};
    rust->taken_by_view(&name);
  }
  is_refused_rename();
  return hooks::discover_table_existence.of(engine).pass(GUARD, engine, schema, table);
}

int find_nothing(handlerton *, const char *, const char *) { return 0; }

// It is in every server, and no table's file names it, so its answer never stands for a table.
bool is_sequence_wrapper(const handlerton *engine)
{
  return !strcmp(hton_name(engine)->str, "SQL_SEQUENCE");
}

void hook(handlerton *engine)
{
  hooks::create_handler.subscribe(GUARD, create_handler, engine);
  hooks::discover_table_structure.subscribe(GUARD, discover_table, engine);
  hooks::drop_table.subscribe(GUARD, drop_table, engine);
  if (is_sequence_wrapper(engine))
    hooks::discover_table_existence.subscribe(GUARD, look_for_table, engine, find_nothing);
}

} // namespace

void expect_table(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage)
{
  expected= {thd->query_id, kind, stage};
}

bool hook_engines() { return hooks::for_every_engine<GUARD, hook>(); }

} // namespace pkg::guard
