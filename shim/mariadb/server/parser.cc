#include "mariadb/server/parser.h"

#include <sql_parse.h>

namespace pkg
{
namespace
{

// The modes that change how a definition is printed, or how that text is read.
constexpr sql_mode_t DIALECTS= MODE_ANSI | MODE_ANSI_QUOTES | MODE_DB2 | MODE_EMPTY_STRING_IS_NULL |
                               MODE_HIGH_NOT_PRECEDENCE | MODE_IGNORE_SPACE | MODE_MAXDB |
                               MODE_MSSQL | MODE_MYSQL323 | MODE_MYSQL40 |
                               MODE_NO_BACKSLASH_ESCAPES | MODE_NO_FIELD_OPTIONS |
                               MODE_NO_KEY_OPTIONS | MODE_NO_TABLE_OPTIONS | MODE_ORACLE |
                               MODE_PIPES_AS_CONCAT | MODE_POSTGRESQL | MODE_REAL_AS_FLOAT;

// A statement stays on one thread.
thread_local bool is_substituting;

} // namespace

bool tokenize(THD *thd, LEX_CSTRING statement, Tokens &tokens)
{
  // The lexer writes to the text, to disarm the versioned comments that it skips.
  char *text= strmake_root(thd->mem_root, statement.str, statement.length);
  Lex_input_stream lexer;
  if (!text || lexer.init(thd, text, statement.length))
    return true;
  // The parser's value type is generated in the server's build, and is far smaller than this.
  alignas(std::max_align_t) char value[1024];
  const Silence silence(thd, false);
  for (size_t done= 0; done < statement.length;)
  {
    const bool is_comma= lexer.lex_one_token(reinterpret_cast<YYSTYPE *>(value), thd) == ',';
    const size_t end= std::min(size_t(lexer.get_ptr() - text), statement.length);
    // The lexer gives a comma no extent, and stands still once the statement is killed.
    const size_t start= is_comma ? end - 1 : lexer.get_tok_start() - text;
    if (end <= done || (start < end && tokens.append({start, end})))
      return true;
    done= end;
  }
  return false;
}

Plain_syntax::Plain_syntax(THD *thd, ulonglong more_options)
    : m_thd(thd), m_mode(thd->variables.sql_mode),
      m_added_options((OPTION_QUOTE_SHOW_CREATE | more_options) & ~thd->variables.option_bits),
      m_client(thd->variables.character_set_client),
      m_connection(thd->variables.collation_connection)
{
  thd->variables.sql_mode&= ~DIALECTS;
  thd->variables.option_bits|= m_added_options;
  thd->update_charset(&my_charset_utf8mb4_general_ci, &my_charset_utf8mb4_general_ci);
}

Plain_syntax::~Plain_syntax()
{
  m_thd->variables.sql_mode= m_mode;
  m_thd->variables.option_bits&= ~m_added_options;
  m_thd->update_charset(m_client, m_connection);
}

Substitute::Substitute(THD *thd, Extent extent)
    : m_thd(thd), m_extent(extent), m_outer_lex(thd->lex), m_outer_arena(thd->stmt_arena),
      m_outer_observer(thd->m_reprepare_observer), m_outer_text(thd->query_string)
{
  if (extent == TEXT_ONLY)
    return;
  // It runs once, even in the place of a prepared statement or a routine's instruction.
  thd->stmt_arena= thd;
  thd->m_reprepare_observer= nullptr;
}

Substitute::~Substitute()
{
  if (m_thd->lex != m_outer_lex)
  {
    m_thd->lex->unit.cleanup();
    lex_end(m_thd->lex);
    delete static_cast<st_lex_local *>(m_thd->lex);
  }
  m_thd->lex= m_outer_lex;
  m_thd->stmt_arena= m_outer_arena;
  m_thd->m_reprepare_observer= m_outer_observer;
  m_thd->set_query(m_outer_text);
}

bool Substitute::parse(const String &statement)
{
  THD *thd= m_thd;
  char *text= strmake_root(thd->mem_root, statement.ptr(), statement.length());
  if (text && m_extent == TEXT_ONLY)
  {
    thd->set_query(text, statement.length(), thd->charset());
    return false;
  }
  LEX *lex= text ? new (thd->mem_root) st_lex_local : nullptr;
  if (!lex)
    return true;
  thd->lex= lex;
  lex_start(thd);
  thd->set_query(text, statement.length(), thd->charset());

  // The original has given the parser's warnings already.
  const Silence silence(thd, false);
  Parser_state parser;
  if (parser.init(thd, text, statement.length()) || parse_sql(thd, &parser, nullptr))
    return true;
  lex->first_lists_tables_same();
  SELECT_LEX *select= lex->first_select_lex();
  select->context.resolve_in_table_list_only(select->table_list.first);
  return !lex->m_sql_cmd;
}

bool Substitute::execute()
{
  LEX *lex= m_thd->lex;
  const bool was_substituting= std::exchange(is_substituting, true);
  const bool failed= m_thd->open_temporary_tables(lex->query_tables) ||
                     lex->m_sql_cmd->execute(m_thd) || m_thd->is_error();
  is_substituting= was_substituting;
  return failed;
}

bool Substitute::is_running() { return is_substituting; }

} // namespace pkg
