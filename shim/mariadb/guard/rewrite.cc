#include "mariadb/guard/rewrite.h"

#include <sql_parse.h>

namespace pkg::guard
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

using Tokens= Dynamic_array<pkg_ddl_token>;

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
    lexer.lex_one_token(reinterpret_cast<YYSTYPE *>(value), thd);
    const size_t start= lexer.get_tok_start() - text;
    const size_t end= std::min(size_t(lexer.get_ptr() - text), statement.length);
    // It stands still once the statement is killed. A comma, and the end, have no extent.
    if (end <= done || (start < end && tokens.append({start, end})))
      return true;
    done= end;
  }
  return false;
}

bool append_clause(THD *thd, String &text, const char *before, pkg_text clause, const char *after)
{
  String converted;
  uint unconvertible= 0;
  return clause.length &&
         (converted.copy(clause.data, clause.length, &my_charset_utf8mb4_bin, thd->charset(),
                         &unconvertible) ||
          unconvertible || text.append(before, strlen(before)) ||
          text.append(converted.ptr(), converted.length()) || text.append(after, strlen(after)));
}

bool splice(THD *thd, LEX_CSTRING original, List<Item_param> &parameters,
            const pkg_ddl_verdict &verdict, String &text)
{
  Tokens tokens(PSI_INSTRUMENT_MEM);
  size_t first, last;
  if (tokenize(thd, original, tokens) ||
      !rust->place_clauses(pkg::text(original), tokens.front(), tokens.elements(), &first, &last))
    return true;

  // The server fills in a prepared statement's parameters only when some log needs them.
  List_iterator_fast<Item_param> next_parameter(parameters);
  size_t copied= 0;
  bool failed= false;
  for (size_t i= 0; i < tokens.elements() && !failed; i++)
  {
    const pkg_ddl_token token= tokens.at(i);
    Item_param *parameter= original.str[token.start] == '?' ? next_parameter++ : nullptr;
    failed= text.append(original.str + copied, (parameter ? token.start : token.end) - copied) ||
            (parameter && parameter->append_for_log(thd, &text)) ||
            (token.end == first && append_clause(thd, text, " ", verdict.first_clause, ", ")) ||
            (token.end == last && append_clause(thd, text, ", ", verdict.last_clause, " "));
    copied= token.end;
  }
  return failed || text.append(original.str + copied, original.length - copied);
}

bool is_limit(uint error)
{
  switch (error)
  {
  case ER_ALTER_OPERATION_NOT_SUPPORTED:
  case ER_ALTER_OPERATION_NOT_SUPPORTED_REASON:
  case ER_CANT_CREATE_TABLE:
  case ER_TABLE_DEFINITION_TOO_BIG:
  case ER_TOO_BIG_ROWSIZE:
  case ER_TOO_MANY_FIELDS:
  case ER_TOO_MANY_KEYS:
    return true;
  default:
    return false;
  }
}

} // namespace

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

Substitute::Substitute(THD *thd)
    : m_thd(thd), m_outer_lex(thd->lex), m_outer_arena(thd->stmt_arena),
      m_outer_observer(thd->m_reprepare_observer), m_outer_text(thd->query_string)
{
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

bool Substitute::parse(LEX_CSTRING original, const pkg_ddl_verdict &verdict)
{
  THD *thd= m_thd;
  StringBuffer<STRING_BUFFER_USUAL_SIZE> spliced(thd->charset());
  if (splice(thd, original, m_outer_lex->param_list, verdict, spliced))
    return true;
  char *text= strmake_root(thd->mem_root, spliced.ptr(), spliced.length());
  LEX *lex= text ? new (thd->mem_root) st_lex_local : nullptr;
  if (!lex)
    return true;
  thd->lex= lex;
  lex_start(thd);
  thd->set_query(text, spliced.length(), thd->charset());

  // The original has given the parser's warnings already.
  const Silence silence(thd, false);
  Parser_state parser;
  if (parser.init(thd, text, spliced.length()) || parse_sql(thd, &parser, nullptr))
    return true;
  lex->first_lists_tables_same();
  SELECT_LEX *select= lex->first_select_lex();
  select->context.resolve_in_table_list_only(select->table_list.first);
  return !lex->m_sql_cmd;
}

bool Substitute::execute()
{
  LEX *lex= m_thd->lex;
  return m_thd->open_temporary_tables(lex->query_tables) || lex->m_sql_cmd->execute(m_thd) ||
         m_thd->is_error();
}

const char *qualifier(THD *thd, const TABLE_LIST *table)
{
  return thd->db.str && !strcmp(thd->db.str, table->db.str) ? nullptr : table->db.str;
}

void give_note(THD *thd, const pkg_ddl_verdict &verdict)
{
  pkg_guard_raise(session_of(thd), PKG_NOTE, ER_REQUIRES_PRIMARY_KEY, verdict.note);
}

void explain_failure(const pkg_ddl &ddl)
{
  THD *thd= thd_of(ddl.actor.session);
  Diagnostics_area *diagnostics= thd->get_stmt_da();
  if (thd->is_error() && !is_limit(diagnostics->sql_errno()))
    return;
  char reason[MYSQL_ERRMSG_SIZE];
  strmake_buf(reason, thd->is_error() ? diagnostics->message()
                                      : "the definition cannot be written out for replicas");
  thd->clear_error();
  diagnostics->clear_warning_info(thd->query_id);
  rust->cannot_generate(&ddl, text(Lex_cstring_strlen(reason)));
}

} // namespace pkg::guard
