#include "mariadb/guard/rewrite.h"

// The server fills in a prepared statement's parameters only when some log needs them.
struct pkg_ddl_editor
{
  THD *thd;
  const LEX_CSTRING original;
  pkg::Tokens &tokens;
  List_iterator_fast<Item_param> parameters;
  String &text;
  size_t passed= 0, next_token= 0;

  // Goes on to this offset, and copies what it passes if asked to. True on error.
  bool advance(size_t offset, bool copies)
  {
    for (; next_token < tokens.elements() && tokens.at(next_token).end <= offset; next_token++)
    {
      const pkg_ddl_token token= tokens.at(next_token);
      Item_param *parameter= original.str[token.start] == '?' ? parameters++ : nullptr;
      if (!parameter)
        continue;
      if (copies && (text.append(original.str + passed, token.start - passed) ||
                     parameter->append_for_log(thd, &text)))
        return true;
      passed= token.end;
    }
    const size_t start= std::exchange(passed, offset);
    return start > offset || (copies && text.append(original.str + start, offset - start));
  }
};

bool pkg_guard_edit(pkg_ddl_editor *editor, pkg_ddl_token replaced, pkg_text text)
{
  String converted;
  uint unconvertible= 0;
  return !editor->advance(replaced.start, true) && !editor->advance(replaced.end, false) &&
         !converted.copy(text.data, text.length, &my_charset_utf8mb4_bin, editor->thd->charset(),
                         &unconvertible) &&
         !unconvertible && !editor->text.append(converted.ptr(), converted.length());
}

namespace pkg::guard
{
namespace
{

bool is_limit(const pkg_ddl &ddl, uint error)
{
  switch (error)
  {
  case ER_ALTER_OPERATION_NOT_SUPPORTED:
  case ER_ALTER_OPERATION_NOT_SUPPORTED_REASON:
  case ER_CANT_CREATE_TABLE:
  case ER_PRIMARY_KEY_BASED_ON_GENERATED_COLUMN:
  case ER_TABLE_DEFINITION_TOO_BIG:
  case ER_TOO_BIG_ROWSIZE:
  case ER_TOO_MANY_FIELDS:
  case ER_TOO_MANY_KEYS:
    return true;
  // The key takes in the partitioning columns.
  case ER_BLOB_KEY_WITHOUT_LENGTH:
  case ER_TOO_LONG_KEY:
  case ER_TOO_MANY_KEY_PARTS:
    return ddl.after && ddl.after->partitioned;
  default:
    return false;
  }
}

} // namespace

bool rewrite(Substitute &statement, LEX_CSTRING original, const pkg_ddl &ddl)
{
  THD *thd= thd_of(ddl.actor.session);
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text(thd->charset());
  Tokens tokens(PSI_INSTRUMENT_MEM);
  pkg_ddl_editor editor{thd, original, tokens, thd->lex->param_list, text};
  return tokenize(thd, original, tokens) ||
         !rust->rewrite(&ddl, pkg::text(original), tokens.front(), tokens.elements(), &editor) ||
         editor.advance(original.length, true) || statement.parse(text);
}

const char *qualifier(THD *thd, const char *schema)
{
  return thd->db.str && !strcmp(thd->db.str, schema) ? nullptr : schema;
}

void give_note(THD *thd, const pkg_ddl_verdict &verdict)
{
  if (verdict.note.length)
    pkg_guard_raise(session_of(thd), PKG_NOTE, ER_REQUIRES_PRIMARY_KEY, verdict.note);
}

bool explain_failure(const pkg_ddl &ddl, bool can_run_as_written)
{
  THD *thd= thd_of(ddl.actor.session);
  Diagnostics_area *diagnostics= thd->get_stmt_da();
  if (thd->is_error() && !is_limit(ddl, diagnostics->sql_errno()))
    return true;
  char reason[MYSQL_ERRMSG_SIZE];
  strmake_buf(reason, thd->is_error() ? diagnostics->message()
                                      : "the definition cannot be written out for replicas");
  thd->clear_error();
  diagnostics->clear_warning_info(thd->query_id);
  return rust->conclude(&ddl, can_run_as_written ? PKG_NO_ROOM_YET_UNDONE : PKG_NO_ROOM,
                        text(Lex_cstring_strlen(reason)));
}

} // namespace pkg::guard
