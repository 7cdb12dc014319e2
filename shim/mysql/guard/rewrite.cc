#include "mysql/guard/rewrite.h"

#include <sql/lexer_yystype.h>
#include <sql/parse_location.h>
#include <sql/sql_base.h>
#include <sql/sql_parse.h>

struct pkg_ddl_editor
{
  const LEX_CSTRING original;
  String &text;
  size_t passed= 0;

  // True on error.
  bool copy_up_to(size_t offset)
  {
    return offset < passed || text.append(original.str + passed, offset - passed);
  }
};

bool pkg_guard_edit(pkg_ddl_editor *editor, pkg_ddl_token replaced, pkg_text text)
{
  String converted;
  uint unconvertible= 0;
  if (editor->copy_up_to(replaced.start))
    return false;
  editor->passed= replaced.end;
  return !converted.copy(text.data, text.length, &my_charset_utf8mb4_bin, editor->text.charset(),
                         &unconvertible) &&
         !unconvertible && !editor->text.append(converted);
}

namespace pkg::guard
{
namespace
{

bool is_limit(uint error)
{
  return error == ER_ALTER_OPERATION_NOT_SUPPORTED ||
         error == ER_ALTER_OPERATION_NOT_SUPPORTED_REASON || error == ER_TOO_BIG_ROWSIZE ||
         error == ER_TOO_MANY_FIELDS || error == ER_TOO_MANY_KEYS;
}

} // namespace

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

LEX_CSTRING rewritten_text(LEX_CSTRING original, const pkg_ddl &ddl)
{
  THD *thd= thd_of(ddl.actor.session);
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text(thd->charset());
  Tokens tokens(thd->mem_root);
  pkg_ddl_editor editor{original, text};
  const bool has_failed=
      tokenize(thd, original, tokens) ||
      !rust->rewrite(&ddl, pkg::text(original), tokens.data(), tokens.size(), &editor) ||
      editor.copy_up_to(original.length);
  return has_failed ? NULL_CSTR
                    : LEX_CSTRING{thd->strmake(text.ptr(), text.length()), text.length()};
}

Sql_cmd *Substitute::rewrite(LEX_CSTRING original, const pkg_ddl &ddl)
{
  const LEX_CSTRING text= rewritten_text(original, ddl);
  return text.str ? parse(String(text.str, text.length, m_thd->charset())) : nullptr;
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

bool run_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING original,
                   Execute *execute)
{
  THD *thd= thd_of(ddl.actor.session);
  Substitute statement(thd);
  Sql_cmd *command= statement.rewrite(original, ddl);
  const Expectation table(ddl, verdict.note);
  const bool has_failed= !command || execute(command, thd);
  return conclude_rewrite(ddl, verdict, has_failed, table.was_met());
}

bool conclude_rewrite(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, bool has_failed,
                      bool has_table)
{
  THD *thd= thd_of(ddl.actor.session);
  const bool generates= verdict.action == PKG_GENERATE;
  if (!has_failed && generates && has_table)
    rust->generated(&ddl);
  Diagnostics_area *outcome= thd->get_stmt_da();
  if (!has_failed || thd->killed ||
      (thd->is_error() && !(generates && is_limit(outcome->mysql_errno()))))
    return has_failed;

  const pkg_text reason=
      pkg_guard_keep(ddl.actor.session,
                     text(thd->is_error() ? outcome->message_text()
                                          : "the statement cannot be written out for replicas"));
  thd->clear_error();
  outcome->reset_condition_info(thd);
  if (ddl.kind != PKG_DDL_CREATE || !rust->may_go_without_key(&ddl))
    rust->cannot_generate(&ddl, reason);
  return true;
}

} // namespace pkg::guard
