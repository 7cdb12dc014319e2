// Puts the current DDL statement to Rust. All that is returned is a copy on the statement's memory.
#pragma once

#include "mariadb/server/definitions.h"

namespace pkg::guard
{

// Set at the first install, and valid for good.
extern const pkg_guard_callbacks *rust;

// A statement about the named table, with no definitions yet. Once broadcast, it is committed.
pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage,
                           const LEX_CSTRING &schema, const LEX_CSTRING &table);

// The current ALTER TABLE, CREATE INDEX or DROP INDEX, with no definitions yet.
pkg_ddl describe_alter(THD *thd, pkg_ddl_stage stage, const TABLE_SHARE *share, TABLE *open);

// Adds the old table and the clauses. Foreign keys show only in an open table.
void describe_change(pkg_ddl &ddl, const TABLE_SHARE *share, TABLE *open);

// Refuses if the facts are incomplete for want of memory.
pkg_ddl_verdict judge(const pkg_ddl &ddl);

// What has this name. It takes no lock.
pkg_occupant occupant_of(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);

} // namespace pkg::guard
