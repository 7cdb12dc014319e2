// CREATE TABLE, in all its forms.
#include "mysql/guard/rewrite.h"

#include <sql/auth/auth_common.h>
#include <sql/create_field.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/dd_schema.h>
#include <sql/dd/dd_table.h>
#include <sql/sql_cmd_ddl_table.h>
#include <sql/sql_gipk.h>
#include <sql/sql_insert.h>

#include "common/guard/approach.h"

namespace pkg::guard
{
namespace
{

// Whether the statement's own clauses tell all about its keys.
bool is_foreseeable(THD *thd, const Alter_info &clauses, bool selects)
{
  if ((thd->lex->create_info->options & HA_LEX_CREATE_TABLE_LIKE) ||
      is_generate_invisible_primary_key_mode_active(thd))
    return false;
  const auto is_listed= [&](const Key_part_spec *part)
  {
    for (const Create_field &field : clauses.create_list)
      if (part->get_field_name() &&
          !my_strcasecmp(system_charset_info, field.field_name, part->get_field_name()))
        return true;
    return false;
  };
  const auto is_known= [&](const Key_spec *key)
  { return key->type != KEYTYPE_UNIQUE || all_of(key->columns, is_listed); };
  return !selects || all_of(clauses.key_list, is_known);
}

// In row format, the server logs CREATE TABLE ... START TRANSACTION for an engine with atomic DDL,
// and that statement can have no foreign key. It checks for this only if binlog_format is ROW.
bool replica_rejects_rows(const pkg_ddl &ddl, const Alter_info &clauses)
{
  THD *thd= thd_of(ddl.actor.session);
  const handlerton *named= thd->lex->create_info->db_type;
  return (clauses.flags & Alter_info::ADD_FOREIGN_KEY) && ddl.actor.writes_binlog &&
         thd->variables.binlog_format != BINLOG_FORMAT_ROW &&
         ((named ? named : ha_default_handlerton(thd))->flags & HTON_SUPPORTS_ATOMIC_DDL);
}

bool has_schema(THD *thd, const Table_ref *target)
{
  bool exists= false;
  return !dd::schema_exists(thd, target->db, &exists) && exists;
}

// For clauses that serve one execution only. True on error.
bool add_key(const pkg_ddl &ddl, Alter_info &to, HA_CREATE_INFO &options)
{
  THD *thd= thd_of(ddl.actor.session);
  Substitute donor(thd);
  Sql_cmd *command= rewrite(donor, {STRING_WITH_LEN("CREATE TABLE s.t (unused INT)")}, ddl);
  if (!command)
    return true;
  Alter_info &parsed= *static_cast<Sql_cmd_ddl_table *>(command)->m_alter_info;
  to.flags|= parsed.flags;
  if (!options.auto_increment_value)
    options.auto_increment_value= thd->lex->create_info->auto_increment_value;
  return to.create_list.push_front(parsed.create_list.head()) ||
         to.key_list.push_back(parsed.key_list[0]);
}

// The text was parsed in a sql_mode that may have changed since, so the new one is only logged.
bool create_prepared(Sql_cmd_create_table *command, const pkg_ddl &ddl,
                     const pkg_ddl_verdict &verdict, Execute *execute)
{
  THD *thd= thd_of(ddl.actor.session);
  Alter_info clauses(*command->m_alter_info, thd->mem_root);
  HA_CREATE_INFO options(*thd->lex->create_info);
  const LEX_CSTRING own_text= thd->query();
  const LEX_CSTRING text=
      add_key(ddl, clauses, options) ? NULL_CSTR : rewritten_text(own_text, ddl);
  if (!text.str)
    return conclude_rewrite(ddl, verdict, true, false);
  Alter_info *&in_use= const_cast<Alter_info *&>(command->m_alter_info);
  Alter_info *const own_clauses= std::exchange(in_use, &clauses);
  HA_CREATE_INFO *const own_options= std::exchange(thd->lex->create_info, &options);
  thd->set_query(text);
  const Expectation table(ddl, verdict.note);
  const bool has_failed= execute(command, thd);
  thd->set_query(own_text);
  thd->lex->create_info= own_options;
  in_use= own_clauses;
  return conclude_rewrite(ddl, verdict, has_failed, table.was_met());
}

// A statement stays on one thread.
thread_local const pkg_ddl *selecting;

// Only now are the selected names known, which the key's must differ from.
bool create_for_selection(Query_result_create *sink, THD *thd)
{
  const pkg_ddl *foreseen= std::exchange(selecting, nullptr);
  if (!foreseen)
    return hooks::create_for_select.pass(GUARD, sink, thd);
  pkg_ddl_definition table= *foreseen->after;
  Mem_root_array<pkg_ddl_column> columns(thd->mem_root, table.columns,
                                         table.columns + table.column_count);
  for (const Item *item : VisibleFields(*sink->unit->get_unit_column_types()))
  {
    pkg_ddl_column column{};
    column.name= text(item->item_name.ptr());
    column.nullable= true;
    if (columns.push_back(column))
      return true;
  }
  table.columns= columns.data();
  table.column_count= columns.size();
  pkg_ddl ddl= *foreseen;
  ddl.after= &table;
#if PKG_OVERLAPS_CREATE_SELECT
  // A worker could then insert before the table exists. This mark only makes later ones wait
  // (rpl_trx_tracking.cc), as they would for the table without our key.
  const auto keep_order= create_scope_guard(
      [thd]
      { thd->get_transaction()->get_transaction_write_set_ctx()->set_has_related_foreign_keys(); });
#endif
  return add_key(ddl, *sink->alter_info, *sink->create_info) ||
         hooks::create_for_select.pass(GUARD, sink, thd);
}

// Its text may hold parameters and local variables, so it is not parsed again. In row format the
// server logs the table's definition in the place of that text.
bool select_with_key(Sql_cmd_create_table *command, const pkg_ddl &ddl,
                     const pkg_ddl_verdict &verdict, Execute *execute)
{
  THD *thd= thd_of(ddl.actor.session);
  selecting= &ddl;
  thd->set_current_stmt_binlog_format_row_if_mixed();
  const Expectation table(ddl, verdict.note);
  // The server prints that definition in UTF-8, but labels it with the client's character set.
  const CHARSET_INFO *const client=
      std::exchange(thd->variables.character_set_client, &my_charset_utf8mb4_0900_ai_ci);
  thd->update_charset();
  const bool has_failed= execute(command, thd);
  thd->variables.character_set_client= client;
  thd->update_charset();
  selecting= nullptr;
  return conclude_rewrite(ddl, verdict, has_failed, table.was_met());
}

} // namespace

bool hook_selection() { return hooks::create_for_select.subscribe(GUARD, create_for_selection); }

bool name_is_taken(THD *thd, const Table_ref *target)
{
  MDL_request request;
  MDL_REQUEST_INIT(&request, MDL_key::TABLE, target->db, target->table_name, MDL_SHARED_HIGH_PRIO,
                   MDL_EXPLICIT);
  if (thd->mdl_context.acquire_lock(&request, thd->variables.lock_wait_timeout))
    return true;
  bool exists= true;
  dd::table_exists(thd->dd_client(), target->db, target->table_name, &exists);
  thd->mdl_context.release_lock(request.ticket);
  return exists;
}

bool guard_create(Sql_cmd *statement, THD *thd, Execute *execute)
{
  LEX *lex= thd->lex;
  if ((lex->create_info->options & HA_LEX_CREATE_TMP_TABLE) || thd->is_plugin_fake_ddl())
    return execute(statement, thd);

  auto *command= static_cast<Sql_cmd_create_table *>(statement);
  Table_ref *target= lex->query_tables;
  const bool selects= !lex->query_block->field_list_is_empty();
  pkg_ddl ddl= describe_statement(thd, selects ? PKG_DDL_CREATE_SELECT : PKG_DDL_CREATE,
                                  PKG_PREVIEW, target->db, target->table_name);
  const auto is_primary= [](const Key_spec *key) { return key->type == KEYTYPE_PRIMARY; };
  const Alter_info &given= *command->m_alter_info;
  const pkg_ddl_approach way=
      approach_create(ddl, given, {nullptr, 0, any_of(given.key_list, is_primary), false, false});
  if (way <= PKG_STOP)
    return way == PKG_STOP || execute(statement, thd);
  ddl.rows_unloggable= selects && replica_rejects_rows(ddl, *command->m_alter_info);
  if (way == PKG_JUDGE_FIRST && is_foreseeable(thd, *command->m_alter_info, selects) &&
      !create_table_precheck(thd, command->query_expression_tables, target) &&
      !name_is_taken(thd, target) && has_schema(thd, target))
  {
    const pkg_ddl_alteration *clauses= describe_clauses(thd, *command->m_alter_info, nullptr);
    ddl.after= clauses ? &clauses->defined : nullptr;
    ddl.rewritable= true;
    const pkg_ddl_verdict verdict= judge(ddl);
    if (verdict.action == PKG_GENERATE && selects)
      return select_with_key(command, ddl, verdict, execute);
    if (verdict.action == PKG_GENERATE)
    {
      const bool has_failed= verdict.only_adds && !thd->stmt_arena->is_regular()
                                 ? create_prepared(command, ddl, verdict, execute)
                                 : run_rewritten(ddl, verdict, thd->query(), execute);
      // Otherwise the table has no room for a key, and is to be made without.
      if (!has_failed || thd->is_error() || thd->killed)
        return has_failed;
    }
  }
  const Expectation table(ddl);
  return thd->is_error() || execute(statement, thd);
}

} // namespace pkg::guard
