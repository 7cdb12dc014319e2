// Puts the current DDL statement to Rust. All that is returned is a copy on the statement's memory.
#pragma once

#include "mysql/server/definitions.h"

namespace pkg::guard
{

// Set at the first install, and valid for good.
extern const pkg_guard_callbacks *rust;

// A statement about the named table, with no definitions yet.
pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage, const char *schema,
                           const char *table);

// What has this name, which is locked.
pkg_occupant occupant_of(THD *thd, const char *schema, const char *table);

// Refuses if the facts are incomplete for want of memory.
pkg_ddl_verdict judge(const pkg_ddl &ddl);

} // namespace pkg::guard
