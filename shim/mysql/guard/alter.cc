// The statements that change a table: ALTER TABLE, DROP INDEX and RENAME TABLE.
#include "mysql/guard/rewrite.h"

#include <sql/auth/auth_acls.h>
#include <sql/auth/auth_common.h>
#include <sql/sql_base.h>
#include <sql/sql_cmd_ddl_table.h>

namespace pkg::guard
{
namespace
{

bool holds(THD *thd, Access_bitmask privileges, pkg_table_name name)
{
  Table_ref table(name.schema.data, name.table.data, TL_IGNORE);
  return !check_table_access(thd, privileges, &table, false, 1, true);
}

// Without these the server refuses the statement, and its error must come first.
bool is_permitted(THD *thd, const pkg_ddl &ddl, bool renames)
{
  const Access_bitmask needed= thd->lex->sql_command == SQLCOM_DROP_INDEX ? INDEX_ACL : ALTER_ACL;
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

bool allows_copy(const Alter_info &clauses)
{
  return clauses.requested_algorithm == Alter_info::ALTER_TABLE_ALGORITHM_DEFAULT ||
         clauses.requested_algorithm == Alter_info::ALTER_TABLE_ALGORITHM_COPY;
}

// In place, several threads would number the rows, and so differently on each server.
pkg_text by_copy(THD *thd, pkg_text clause)
{
  StringBuffer<STRING_BUFFER_USUAL_SIZE> both;
  both.append(clause.data, clause.length);
  both.append(", ALGORITHM=COPY");
  return pkg_guard_keep(session_of(thd), {both.ptr(), both.length()});
}

bool same_table(const Table_ref *left, const Table_ref *right)
{
  return left->mdl_request.key.is_equal(&right->mdl_request.key);
}

// RENAME TABLE lists old and new names in turn, and a later pair may move a table on.
const Table_ref *last_name(const Table_ref *from)
{
  const Table_ref *name= from->next_local;
  for (const Table_ref *later= name->next_local; later; later= later->next_local->next_local)
    if (same_table(later, name))
      name= later->next_local;
  return name;
}

// Whether this name stands for a table that an earlier pair has moved, or has moved away.
bool is_mentioned_before(const Table_ref *earlier, const Table_ref *from)
{
  while (!same_table(earlier, from))
    earlier= earlier->next_local;
  return earlier != from;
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

  const bool may_be_rewritten= !clauses.drop_list.empty() || !clauses.key_list.empty();
  if ((renames || may_be_rewritten) && is_permitted(thd, ddl, renames) &&
      lock_against_ddl(thd, target) &&
      (ddl.before= describe_stored(thd, target->db, target->table_name)))
  {
    ddl.alteration= describe_clauses(thd, clauses, ddl.before);
    ddl.rewritable= thd->lex->sql_command == SQLCOM_ALTER_TABLE && allows_copy(clauses);
    pkg_ddl_verdict verdict= judge(ddl);
    if (verdict.action == PKG_GENERATE)
      verdict.first_clause= by_copy(thd, verdict.first_clause);
    if (verdict.action == PKG_TOLERATE)
      return execute(command, thd);
    if ((verdict.action == PKG_GENERATE || verdict.action == PKG_REPLACE) && !thd->is_error())
      return run_with_clauses(ddl, verdict, execute);
  }
  const Expectation table(ddl);
  return thd->is_error() || execute(command, thd);
}

bool refuses_rename(THD *thd)
{
  if (!is_guarded(thd))
    return false;
  const Table_ref *first= thd->lex->query_tables;
  for (const Table_ref *from= first; from; from= from->next_local->next_local)
  {
    const Table_ref *to= last_name(from);
    pkg_ddl ddl= describe_statement(thd, PKG_DDL_ALTER, PKG_FINAL, to->db, to->table_name);
    ddl.old_name= {text(from->db), text(from->table_name)};
    if (!is_mentioned_before(first, from) &&
        (ddl.before= ddl.after= describe_stored(thd, from->db, from->table_name)) &&
        judge(ddl).action == PKG_REFUSE)
      return true;
  }
  return false;
}

} // namespace pkg::guard
