// The server's lexer and parser, for a text other than the one that the session was sent.
#pragma once

#include "mysql/server/session.h"

#include <sql/sql_lex.h>

namespace pkg
{

using Tokens= Mem_root_array<pkg_ddl_token>;

// With the session's character set and mode. True on error.
bool tokenize(THD *thd, LEX_CSTRING statement, Tokens &tokens);

// While it lives, another statement can be the session's current one.
class Substitute
{
public:
  explicit Substitute(THD *thd);
  ~Substitute();
  Substitute(const Substitute &)= delete;

  // The text is in the client's character set. Returns null on error.
  Sql_cmd *parse(const String &statement);

private:
  THD *m_thd;
  LEX *const m_outer_lex;
  Query_arena *const m_outer_arena;
  const LEX_CSTRING m_outer_text;
};

} // namespace pkg
