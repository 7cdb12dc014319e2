// Reads the server's definitions of tables into those of pk_guard/definition.h.
// All that is returned is a copy on the statement's memory.
#pragma once

#include "mysql/server/session.h"

#include <sql/sql_alter.h>
#include <sql/sql_lex.h>

namespace pkg
{

pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share);
// That of an open table, or of the current statement.
void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &table);
// Null, and no error, if the server cannot read it.
const pkg_ddl_definition *describe(THD *thd, const char *schema, const dd::Table &table);

// From the data dictionary, for a name that is locked. Null, and no error, for a view, a table that
// the server hides, or nothing.
const pkg_ddl_definition *describe_stored(THD *thd, const char *schema, const char *table);

// The clauses of the current CREATE or ALTER. `before` is null for a CREATE.
const pkg_ddl_alteration *describe_clauses(THD *thd, const Alter_info &clauses,
                                           const pkg_ddl_definition *before);

} // namespace pkg
