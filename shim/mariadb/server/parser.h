// The server's lexer and parser, for a text other than the one that the session was sent.
#pragma once

#include "mariadb/server/session.h"

namespace pkg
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

  // The text is in the client's character set.
  bool parse(const String &statement);
  bool execute();

  // The hooks see it too, and must not put yet another in its place.
  static bool is_running();

private:
  THD *m_thd;
  const Extent m_extent;
  LEX *const m_outer_lex;
  Query_arena *const m_outer_arena;
  Reprepare_observer *const m_outer_observer;
  const CSET_STRING m_outer_text;
};

} // namespace pkg
