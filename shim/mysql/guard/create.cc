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

#include "mysql/key/hooks.h"

extern "C" void *_ZTV19Query_result_create[];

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
  { return key->type != KEYTYPE_UNIQUE || std::ranges::all_of(key->columns, is_listed); };
  return !selects || std::ranges::all_of(clauses.key_list, is_known);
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

// Returns the key's column, or null on error.
Create_field *add_key(const pkg_ddl &ddl, Alter_info &to)
{
  Substitute donor(thd_of(ddl.actor.session));
  Sql_cmd *command= donor.rewrite({STRING_WITH_LEN("CREATE TABLE s.t (unused INT)")}, ddl);
  if (!command)
    return nullptr;
  Alter_info &parsed= *static_cast<Sql_cmd_ddl_table *>(command)->m_alter_info;
  Create_field *column= parsed.create_list[1];
  to.flags|= parsed.flags;
  return to.create_list.push_back(column) || to.key_list.push_back(parsed.key_list[0]) ? nullptr
                                                                                       : column;
}

// Passes for a selected column. The server merges it with the key's definition, but for the
// comment.
class Selected_key final : public Item_int_func
{
public:
  explicit Selected_key(const Create_field &column) : m_comment(column.comment)
  {
    item_name.set(column.field_name);
  }

  longlong val_int() override { return 0; }
  const char *func_name() const override { return "pk_guard"; }
  Field *tmp_table_field(TABLE *table) override
  {
    Field *field= Item_int_func::tmp_table_field(table);
    if (field)
      field->comment= m_comment;
    return field;
  }

private:
  const LEX_CSTRING m_comment;
};

// A statement stays on one thread.
thread_local const Create_field *key_to_select;
thread_local const pkg_ddl *selecting;
Hook<bool(Query_result_create *, THD *)> creation;

// The server puts the selected columns last, so the key joins them while the table is created.
bool create_for_selection(Query_result_create *sink, THD *thd)
{
  const Create_field *column= std::exchange(key_to_select, nullptr);
  if (!column)
    return creation.original(sink, thd);
  mem_root_deque<Item *> &selected= *sink->unit->get_unit_column_types();
  for (const Item *item : VisibleFields(selected))
    if (item->item_name.eq_safe(column->field_name))
    {
      rust->cannot_generate(selecting, text("a selected column has its name"));
      return true;
    }
  const size_t count= CountVisibleFields(selected);
  Item *key= new (thd->mem_root) Selected_key(*column);
  Field **filled= thd->mem_root->ArrayAlloc<Field *>(count + 1, nullptr);
  if (!key || !filled || selected.push_back(key))
    return true;
  const bool has_failed= creation.original(sink, thd);
  selected.pop_back();
  if (!has_failed)
  {
    std::copy_n(sink->table_fields, count, filled);
    sink->table_fields= filled;
  }
  return has_failed;
}

// Its text may hold parameters and local variables, so it is not parsed again. In row format the
// server logs the table's definition in the place of that text.
bool select_with_key(Sql_cmd_create_table *command, const pkg_ddl &ddl,
                     const pkg_ddl_verdict &verdict, Execute *execute)
{
  THD *thd= thd_of(ddl.actor.session);
  Alter_info clauses(*command->m_alter_info, thd->mem_root);
  selecting= &ddl;
  key_to_select= add_key(ddl, clauses);
  if (!key_to_select)
    return conclude_rewrite(ddl, verdict, true, false);
  thd->set_current_stmt_binlog_format_row_if_mixed();
  Alter_info *&in_use= const_cast<Alter_info *&>(command->m_alter_info);
  Alter_info *const own= std::exchange(in_use, &clauses);
  const Expectation table(ddl, verdict.note);
  // The server prints that definition in UTF-8, but labels it with the client's character set.
  const CHARSET_INFO *const client=
      std::exchange(thd->variables.character_set_client, &my_charset_utf8mb4_0900_ai_ci);
  thd->update_charset();
  const bool has_failed= execute(command, thd);
  thd->variables.character_set_client= client;
  thd->update_charset();
  in_use= own;
  key_to_select= nullptr;
  key::hide_insert_id(thd);
  return conclude_rewrite(ddl, verdict, has_failed, table.was_met());
}

} // namespace

bool hook_selection()
{
  return creation.install(
      slot_in(_ZTV19Query_result_create, &Query_result::create_table_for_query_block),
      create_for_selection);
}

void unhook_selection() { creation.remove(); }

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
  if (const pkg_ddl_action action= rust->check_size(&ddl); action != PKG_ALLOW)
    return action == PKG_REFUSE || execute(statement, thd);
  ddl.rows_unloggable= selects && replica_rejects_rows(ddl, *command->m_alter_info);
  if (rust->requires_key(&ddl.actor, &ddl.name) &&
      is_foreseeable(thd, *command->m_alter_info, selects) &&
      !create_table_precheck(thd, command->query_expression_tables, target) &&
      !name_is_taken(thd, target) && has_schema(thd, target))
  {
    const pkg_ddl_alteration *clauses= describe_clauses(thd, *command->m_alter_info, nullptr);
    ddl.after= clauses ? &clauses->defined : nullptr;
    ddl.rewritable= true;
    const pkg_ddl_verdict verdict= judge(ddl);
    if (verdict.action == PKG_GENERATE)
      return selects ? select_with_key(command, ddl, verdict, execute)
                     : run_rewritten(ddl, verdict, thd->query(), execute);
  }
  const Expectation table(ddl);
  return thd->is_error() || execute(statement, thd);
}

} // namespace pkg::guard
