// Runs a statement with the guard's edits to its text. The server parses, runs and logs
// that text, so every replica does exactly what the source did.
#pragma once

#include "mysql/guard/hooks.h"
#include "mysql/server/parser.h"

namespace pkg::guard
{

// The text with the guard's edits, or none on error.
LEX_CSTRING rewritten_text(LEX_CSTRING original, const pkg_ddl &ddl);

// Parses that text as the substitute. Null on error.
Sql_cmd *rewrite(Substitute &statement, LEX_CSTRING original, const pkg_ddl &ddl);

// Carries out a verdict of PKG_GENERATE or PKG_REWRITE. Returns true on error.
bool run_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING original,
                   Execute *execute);

// Counts a generated key, or turns a failure that it may have caused into the guard's refusal. A
// failure that leaves no error is of a CREATE that may run as it was written.
bool conclude_rewrite(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, bool has_failed,
                      bool has_table);

} // namespace pkg::guard
