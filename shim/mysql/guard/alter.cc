// The statements that change a table: ALTER TABLE and DROP INDEX.
#include "mysql/guard/rewrite.h"

#include <sql/auth/auth_acls.h>
#include <sql/auth/auth_common.h>
#include <sql/create_field.h>
#include <sql/sql_base.h>
#include <sql/sql_cmd_ddl_table.h>
#include <sql/sql_show.h>

namespace pkg::guard
{
namespace
{

bool holds(THD *thd, ulong privileges, pkg_table_name name)
{
  Table_ref table(name.schema.data, name.table.data, TL_IGNORE);
  return !check_table_access(thd, privileges, &table, false, 1, true);
}

// Without these the server refuses the statement, and its error must come first.
bool is_permitted(THD *thd, const pkg_ddl &ddl, bool renames)
{
  const ulong needed= thd->lex->sql_command == SQLCOM_DROP_INDEX ? INDEX_ACL : ALTER_ACL;
  return holds(thd, needed | (renames ? DROP_ACL : 0), ddl.old_name) &&
         (!renames || holds(thd, INSERT_ACL | CREATE_ACL, ddl.name));
}

// Takes the locks that the statement will, so that what is judged is what is altered.
bool lock_against_ddl(THD *thd, const Table_ref *target)
{
  if (thd->locked_tables_mode)
    return thd->mdl_context.owns_equal_or_stronger_lock(MDL_key::TABLE, target->db,
                                                        target->table_name, MDL_SHARED_UPGRADABLE);
  Table_ref table(target->db, target->table_name, TL_READ_NO_INSERT, MDL_SHARED_UPGRADABLE);
  return !lock_table_names(thd, &table, nullptr, thd->variables.lock_wait_timeout, 0);
}

// It becomes an ALTER TABLE.
bool drop_index_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict)
{
  THD *thd= thd_of(ddl.actor.session);
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text(thd->charset());
  const auto append_name= [&](pkg_text name)
  { append_identifier(thd, &text, name.data, name.length, system_charset_info, thd->charset()); };
  text.append("ALTER TABLE ");
  if (!thd->db().str || strcmp(thd->db().str, ddl.name.schema.data))
  {
    append_name(ddl.name.schema);
    text.append('.');
  }
  append_name(ddl.name.table);
  text.append(" DROP INDEX ");
  append_name(ddl.alteration->dropped_indexes[0]);
  return run_rewritten(ddl, verdict, text.lex_cstring(), hooks::alter_table.next(GUARD));
}

} // namespace

bool guard_alter(Sql_cmd *command, THD *thd, Execute *execute)
{
  const Table_ref *target= thd->lex->query_tables;
  // Only a temporary table is open by now.
  if (target->table)
    return execute(command, thd);

  const Alter_info &clauses= *static_cast<Sql_cmd_ddl_table *>(command)->m_alter_info;
  // A table can get a new name without its engine seeing a new definition.
  const bool renames= clauses.new_table_name.str;
  pkg_ddl ddl= describe_statement(thd, PKG_DDL_ALTER, renames ? PKG_FINAL : PKG_PREVIEW, target->db,
                                  target->table_name);
  if (renames)
    ddl.name= {text(clauses.new_db_name), text(clauses.new_table_name)};

  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return way == PKG_STOP || execute(command, thd);

  const bool touches_key= !clauses.drop_list.empty() || !clauses.key_list.empty() ||
                          !clauses.create_list.is_empty() || !clauses.alter_list.empty() ||
                          thd->lex->part_info;
  if ((renames || touches_key) && is_permitted(thd, ddl, renames) &&
      lock_against_ddl(thd, target) &&
      (ddl.before= describe_stored(thd, target->db, target->table_name)))
  {
    ddl.alteration= describe_clauses(thd, clauses, ddl.before);
    ddl.rewritable= true;
    const pkg_ddl_verdict verdict= judge(ddl);
    if (verdict.action == PKG_TOLERATE)
      return execute(command, thd);
    if ((verdict.action == PKG_GENERATE || verdict.action == PKG_REWRITE) && !thd->is_error())
      return thd->lex->sql_command == SQLCOM_DROP_INDEX
                 ? drop_index_rewritten(ddl, verdict)
                 : run_rewritten(ddl, verdict, thd->query(), execute);
  }
  const Expectation table(ddl);
  return thd->is_error() || execute(command, thd);
}

} // namespace pkg::guard
