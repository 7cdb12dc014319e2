// Reads the server's structures into those of pk_guard/guard.h, and puts them to Rust.
// All that is returned is a copy on the statement's memory.
#pragma once

#include "mysql/server.h"

#include <sql/sql_alter.h>
#include <sql/sql_lex.h>

namespace pkg::guard
{

// Set at the first install, and valid for good.
extern const pkg_guard_callbacks *rust;

// Whether the guard has an interest in this session's DDL.
bool is_guarded(THD *thd);
bool may_bypass(THD *thd);
pkg_ddl_actor actor_of(THD *thd);

// A statement about the named table, with no definitions yet.
pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage, const char *schema,
                           const char *table);

pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share);
// That of an open table, or of the current statement.
void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &table);
// Null, and no error, if the server cannot read it.
const pkg_ddl_definition *describe(THD *thd, const char *schema, const dd::Table &table);

// From the data dictionary, for a name that is locked. Null, and no error, for a view, a table that
// the server hides, or nothing.
const pkg_ddl_definition *describe_stored(THD *thd, const char *schema, const char *table);

// What has this name, which is locked.
pkg_occupant occupant_of(THD *thd, const char *schema, const char *table);

// The clauses of the current CREATE or ALTER. `before` is null for a CREATE.
const pkg_ddl_alteration *describe_clauses(THD *thd, const Alter_info &clauses,
                                           const pkg_ddl_definition *before);

// Refuses if the facts are incomplete for want of memory.
pkg_ddl_verdict judge(const pkg_ddl &ddl);

} // namespace pkg::guard
