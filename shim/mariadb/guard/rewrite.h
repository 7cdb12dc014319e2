// Runs a statement with the guard's edits to its text. The server parses, runs and logs
// that text, so every replica does exactly what the source did.
#pragma once

#include "mariadb/guard/facts.h"
#include "mariadb/server/parser.h"

namespace pkg::guard
{

// True on error. If it fails with none, there was no way into the text.
bool rewrite(Substitute &statement, LEX_CSTRING original, const pkg_ddl &ddl);

// The schema as it must be written before a table's name: null for the default one.
const char *qualifier(THD *thd, const char *schema);

void give_note(THD *thd, const pkg_ddl_verdict &verdict);

// Turns a failure that the generated key may have caused into the guard's refusal. With
// `can_run_as_written`, it may clear the error instead and return false.
bool explain_failure(const pkg_ddl &ddl, bool can_run_as_written= false);

} // namespace pkg::guard
