#include "mysql/server/parser.h"

#include <sql/lexer_yystype.h>
#include <sql/parse_location.h>
#include <sql/sql_base.h>
#include <sql/sql_parse.h>

namespace pkg
{

bool tokenize(THD *thd, LEX_CSTRING statement, Tokens &tokens)
{
  // The lexer writes to the text, to disarm the versioned comments that it skips.
  char *text= thd->strmake(statement.str, statement.length);
  Parser_state lexer;
  if (!text || lexer.init(thd, text, statement.length))
    return true;
  lexer.m_lip.m_digest= nullptr;
  // The parser's value type is generated in the server's build, and is far smaller than this.
  alignas(std::max_align_t) char value[1024];
  const Silence silence(thd, false);
  Parser_state *const outer= std::exchange(thd->m_parser_state, &lexer);
  bool has_failed= false;
  // No token is empty, so there are fewer than bytes.
  for (size_t done= 0, left= statement.length; done < statement.length && !has_failed; left--)
  {
    POS place;
    my_sql_parser_lex(reinterpret_cast<MY_SQL_PARSER_STYPE *>(value), &place, thd);
    const size_t start= place.raw.start - text;
    done= std::min(size_t(place.raw.end - text), statement.length);
    has_failed= !left || thd->is_error() || (start < done && tokens.push_back({start, done}));
  }
  thd->m_parser_state= outer;
  return has_failed;
}

Substitute::Substitute(THD *thd)
    : m_thd(thd), m_outer_lex(thd->lex), m_outer_arena(thd->stmt_arena), m_outer_text(thd->query())
{
  // It runs once, even in the place of a prepared statement or a routine's instruction.
  thd->stmt_arena= thd;
  thd->push_reprepare_observer(nullptr);
}

Substitute::~Substitute()
{
  if (LEX *lex= m_thd->lex; lex != m_outer_lex)
  {
    lex->destroy();
    lex_end(lex);
    std::destroy_at(lex);
  }
  m_thd->lex= m_outer_lex;
  m_thd->stmt_arena= m_outer_arena;
  m_thd->pop_reprepare_observer();
  m_thd->set_query(m_outer_text);
}

Sql_cmd *Substitute::parse(const String &statement)
{
  THD *thd= m_thd;
  char *text= thd->strmake(statement.ptr(), statement.length());
  LEX *lex= text ? new (thd->mem_root) LEX : nullptr;
  if (!lex)
    return nullptr;
  thd->lex= lex;
  thd->set_query(text, statement.length());

  Parser_state parser;
  Parser_state *const outer= std::exchange(thd->m_parser_state, nullptr);
  const bool has_failed= lex_start(thd) || parser.init(thd, text, statement.length()) ||
                         parse_sql(thd, &parser, nullptr);
  thd->m_parser_state= outer;
  if (has_failed)
    return nullptr;
  lex->first_lists_tables_same();
  lex->query_block->context.resolve_in_table_list_only(lex->query_block->get_table_list());
  return lex->m_sql_cmd;
}

} // namespace pkg
