// The hooks on statements that change a table: ALTER TABLE, CREATE INDEX and DROP INDEX.
#include "mariadb/guard/hooks.h"
#include "mariadb/guard/rewrite.h"

#include <sql_base.h>
#include <sql_show.h>
#include <wsrep_mysqld.h>

namespace pkg::guard
{
namespace
{

// The other commands behind ALTER TABLE, such as EXCHANGE PARTITION, change no definition.
bool changes_definition(LEX *lex)
{
  if (lex->sql_command != SQLCOM_ALTER_TABLE)
    return lex->sql_command == SQLCOM_CREATE_INDEX || lex->sql_command == SQLCOM_DROP_INDEX;
  return lex->m_sql_cmd && lex->m_sql_cmd->option_storage_engine_name() &&
         !(lex->alter_info.partition_flags & ALTER_PARTITION_CONVERT_IN);
}

// True on error.
bool alter_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING text)
{
  THD *thd= thd_of(ddl.actor.session);
  // The locks stay, so that what was judged is what is altered.
  thd->lex->query_tables->table= nullptr;
  close_thread_tables(thd);
  give_note(thd, verdict);
  const ulong increment= thd->variables.auto_increment_increment;
  const ulong offset= thd->variables.auto_increment_offset;
  const bool generates= verdict.action == PKG_GENERATE;
  // A parallel replica can mix up two-phase ALTERs of one table that follow each other closely.
  const bool has_two_phases= compat::exchange_two_phase_alter(thd, false);
  compat::exchange_two_phase_alter(thd, has_two_phases && !generates);
  if (generates)
  {
    // After a crash, the server logs a finished ALTER with the global steps, not the session's.
    thd->variables.auto_increment_increment= global_system_variables.auto_increment_increment;
    thd->variables.auto_increment_offset= global_system_variables.auto_increment_offset;
  }
  const bool failed= [&]
  {
    Substitute statement(thd);
    return rewrite(statement, text, ddl) || statement.execute();
  }();
  thd->variables.auto_increment_increment= increment;
  thd->variables.auto_increment_offset= offset;
  compat::exchange_two_phase_alter(thd, has_two_phases);
  if (failed && (generates || !thd->is_error()))
    explain_failure(ddl);
  else if (generates)
    rust->conclude(&ddl, PKG_KEY_ADDED, {});
  return failed;
}

// Of the index statements, only DROP INDEX is ever rewritten. It becomes an ALTER TABLE.
void drop_index_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict)
{
  THD *thd= thd_of(ddl.actor.session);
  const Plain_syntax syntax(thd);
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text(thd->charset());
  const auto append_name= [&](pkg_text name)
  { append_identifier(thd, &text, name.data, name.length); };
  text.append(STRING_WITH_LEN("ALTER TABLE "));
  if (qualifier(thd, ddl.name.schema.data))
  {
    append_name(ddl.name.schema);
    text.append('.');
  }
  append_name(ddl.name.table);
  text.append(STRING_WITH_LEN(" DROP INDEX "));
  append_name(ddl.alteration->dropped_indexes[0]);
  alter_rewritten(ddl, verdict, view_of(text));
}

pkg_ddl_verdict judge_alter(pkg_ddl &ddl, const TABLE_SHARE *share, TABLE *open)
{
  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return {way == PKG_STOP ? PKG_REFUSE : PKG_TOLERATE, {}, false};
  describe_change(ddl, share, open);
  ddl.rewritable= ddl.rewritable && !Substitute::is_running();
  return judge(ddl);
}

// Privileges are checked, and the table is open and locked against other DDL. True ends the
// statement, with the error or with the OK of the statement that ran in its place.
bool after_opening(Prelocking_strategy *strategy, THD *thd)
{
  if (hooks::alter_opened.pass(GUARD, strategy, thd))
    return true;
  LEX *lex= thd->lex;
  if (lex->sql_command == SQLCOM_ALTER_TABLE &&
      (lex->alter_info.partition_flags & ALTER_PARTITION_CONVERT_IN))
    report_drop(thd, lex->query_tables->next_local->db, lex->query_tables->next_local->table_name);
  TABLE *table= changes_definition(lex) ? lex->query_tables->table : nullptr;
  if (!table)
    return false;

  // A table can get a new name without its engine seeing a new definition.
  const bool names_table= (lex->alter_info.flags & ALTER_RENAME) ||
                          (lex->alter_info.partition_flags & ALTER_PARTITION_CONVERT_OUT);
  pkg_ddl ddl= describe_alter(thd, names_table ? PKG_FINAL : PKG_PREVIEW, table->s, table);
  const pkg_ddl_verdict verdict= judge_alter(ddl, table->s, table);
  switch (verdict.action)
  {
  case PKG_ALLOW:
    if (!ddl.temporary)
      expect_table(thd, PKG_DDL_ALTER, PKG_FINAL);
    return false;
  case PKG_TOLERATE:
    return false;
  case PKG_GENERATE:
  case PKG_REWRITE:
    if (lex->sql_command == SQLCOM_DROP_INDEX)
      drop_index_rewritten(ddl, verdict);
    else
      alter_rewritten(ddl, verdict, current_text(thd));
    return true;
  default:
    return true;
  }
}

#ifdef WITH_WSREP

// The server reports any failure to broadcast as a time-out, and would later put that in the
// place of the guard's error.
class Failed_broadcast : public Internal_error_handler
{
  bool handle_condition(THD *thd, uint error, const char *, Sql_condition::enum_warning_level *,
                        const char *, Sql_condition **) override
  {
    thd->pop_internal_handler();
    thd->wsrep_cs().reset_error();
    return error == ER_LOCK_WAIT_TIMEOUT;
  }
};

bool refuses_broadcast(THD *thd)
{
  LEX *lex= thd->lex;
  if (lex->sql_command == SQLCOM_RENAME_TABLE)
    return refuses_rename(thd, PKG_PREVIEW);
  if (!changes_definition(lex) || lex->query_tables->table)
    return false;
  Private_share old(thd, lex->query_tables->db, lex->query_tables->table_name);
  if (!old.read())
    return false;
  pkg_ddl ddl= describe_alter(thd, PKG_PREVIEW, &old.share, nullptr);
  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return way == PKG_STOP;
  describe_change(ddl, &old.share, nullptr);
  // It is too late to change the text.
  ddl.rewritable= ddl.rewritable && !rust->would_rewrite(&ddl);
  return judge(ddl).action == PKG_REFUSE;
}

// A cluster hears of an ALTER before its table is open, so its text must change here. The statement
// that runs in its place checks the privileges.
bool alter_in_cluster(Sql_cmd *command, THD *thd)
{
  LEX *lex= thd->lex;
  if (!is_clustered(thd) || wsrep_thd_is_toi(thd) || Substitute::is_running() ||
      !changes_definition(lex) || lex->query_tables->table)
    return hooks::alter_table.pass(GUARD, command, thd);
  Private_share old(thd, lex->query_tables->db, lex->query_tables->table_name);
  if (!old.read())
    return hooks::alter_table.pass(GUARD, command, thd);
  pkg_ddl ddl= describe_alter(thd, PKG_PREVIEW, &old.share, nullptr);
  Storage_engine_name *engine= command->option_storage_engine_name();
  if (engine->is_set() &&
      engine->resolve_storage_engine_with_error(thd, &lex->create_info.db_type, false))
    return true;
  describe_change(ddl, &old.share, nullptr);
  if (thd->is_fatal_error || !rust->would_rewrite(&ddl))
    return hooks::alter_table.pass(GUARD, command, thd);
  const pkg_ddl_verdict verdict= judge(ddl);
  if (verdict.action == PKG_GENERATE || verdict.action == PKG_REWRITE)
    return alter_rewritten(ddl, verdict, current_text(thd));
  return verdict.action == PKG_REFUSE || hooks::alter_table.pass(GUARD, command, thd);
}

hooks::Broadcast_status broadcast(wsrep::provider *provider, wsrep::client_id client,
                                  const wsrep::key_array &keys,
                                  const wsrep::const_buffer &statement, wsrep::ws_meta &order,
                                  int flags)
{
  THD *thd= current_thd;
  if (!thd || !refuses_broadcast(thd))
    return hooks::broadcast.pass(GUARD, provider, client, keys, statement, order, flags);
  if (void *memory= alloc_root(thd->mem_root, sizeof(Failed_broadcast)))
    thd->push_internal_handler(new (memory) Failed_broadcast);
  return wsrep::provider::error_not_allowed;
}

#endif

} // namespace

bool hook_alter()
{
#ifdef WITH_WSREP
  if (!hooks::broadcast.subscribe(GUARD, broadcast) ||
      !hooks::alter_table.subscribe(GUARD, alter_in_cluster))
    return false;
#endif
  return hooks::alter_opened.subscribe(GUARD, after_opening);
}

} // namespace pkg::guard
