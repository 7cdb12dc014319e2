// Runs a statement with the guard's edits to its text. The server parses, runs and logs
// that text, so every replica does exactly what the source did.
#pragma once

#include "mariadb/guard/facts.h"

namespace pkg::guard
{

using Tokens= Dynamic_array<pkg_ddl_token>;

// With the session's character set and mode. True on error.
bool tokenize(THD *thd, LEX_CSTRING statement, Tokens &tokens);

// While it lives, the session reads, writes and logs SQL in UTF-8 and with no dialect.
class Plain_syntax
{
public:
  explicit Plain_syntax(THD *thd, ulonglong more_options= 0);
  ~Plain_syntax();

private:
  THD *m_thd;
  const sql_mode_t m_mode;
  const ulonglong m_added_options;
  CHARSET_INFO *const m_client, *const m_connection;
};

// While it lives, it is the session's current statement. Functions return true on error.
class Substitute
{
public:
  enum Extent
  {
    WHOLE,
    // The session keeps the statement that it has parsed, and logs the new text.
    TEXT_ONLY
  };

  explicit Substitute(THD *thd, Extent extent= WHOLE);
  ~Substitute();

  // The text is in the client's character set. If it fails with no error, there was no way in.
  bool rewrite(LEX_CSTRING original, const pkg_ddl &ddl);
  bool parse(const String &statement);
  bool execute();

  // The hooks see the rewritten statement too, and must not rewrite it again.
  static bool is_running();

private:
  THD *m_thd;
  const Extent m_extent;
  LEX *const m_outer_lex;
  Query_arena *const m_outer_arena;
  Reprepare_observer *const m_outer_observer;
  const CSET_STRING m_outer_text;
};

inline LEX_CSTRING current_text(THD *thd) { return {thd->query(), thd->query_length()}; }

// The schema as it must be written before a table's name: null for the default one.
const char *qualifier(THD *thd, const char *schema);

void give_note(THD *thd, const pkg_ddl_verdict &verdict);

// Turns a failure that the generated key may have caused into the guard's refusal. With
// `can_run_as_written`, it may clear the error instead and return false.
bool explain_failure(const pkg_ddl &ddl, bool can_run_as_written= false);

} // namespace pkg::guard
