// Runs a statement with the guard's edits to its text. The server parses, runs and logs
// that text, so every replica does exactly what the source did.
#pragma once

#include "mysql/guard/hooks.h"

namespace pkg::guard
{

using Tokens= Mem_root_array<pkg_ddl_token>;

// With the session's character set and mode. True on error.
bool tokenize(THD *thd, LEX_CSTRING statement, Tokens &tokens);

// The text with the guard's edits, or none on error.
LEX_CSTRING rewritten_text(LEX_CSTRING original, const pkg_ddl &ddl);

// While it lives, another statement can be the session's current one.
class Substitute
{
public:
  explicit Substitute(THD *thd);
  ~Substitute();
  Substitute(const Substitute &)= delete;

  // The text is in the client's character set. Returns null on error.
  Sql_cmd *rewrite(LEX_CSTRING original, const pkg_ddl &ddl);
  Sql_cmd *parse(const String &statement);

private:
  THD *m_thd;
  LEX *const m_outer_lex;
  Query_arena *const m_outer_arena;
  const LEX_CSTRING m_outer_text;
};

// Carries out a verdict of PKG_GENERATE or PKG_REWRITE. Returns true on error.
bool run_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING original,
                   Execute *execute);

// Counts a generated key, or turns a failure that it may have caused into the guard's refusal. A
// failure that leaves no error is of a CREATE that may run as it was written.
bool conclude_rewrite(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, bool has_failed,
                      bool has_table);

} // namespace pkg::guard
