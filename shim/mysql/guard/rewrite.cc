#include "mysql/guard/rewrite.h"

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

bool is_limit(const pkg_ddl &ddl, uint error)
{
  // The key takes in the partitioning columns.
  if (error == ER_TOO_LONG_KEY || error == ER_TOO_MANY_KEY_PARTS)
    return ddl.after && ddl.after->partitioned;
  return error == ER_ALTER_OPERATION_NOT_SUPPORTED ||
         error == ER_ALTER_OPERATION_NOT_SUPPORTED_REASON || error == ER_TOO_BIG_ROWSIZE ||
         error == ER_TOO_MANY_FIELDS || error == ER_TOO_MANY_KEYS;
}

} // namespace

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

Sql_cmd *rewrite(Substitute &statement, LEX_CSTRING original, const pkg_ddl &ddl)
{
  const LEX_CSTRING text= rewritten_text(original, ddl);
  const CHARSET_INFO *charset= thd_of(ddl.actor.session)->charset();
  return text.str ? statement.parse(String(text.str, text.length, charset)) : nullptr;
}

bool run_rewritten(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING original,
                   Execute *execute)
{
  THD *thd= thd_of(ddl.actor.session);
  Substitute statement(thd);
  Sql_cmd *command= rewrite(statement, original, ddl);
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
    rust->conclude(&ddl, PKG_KEY_ADDED, {});
  Diagnostics_area *outcome= thd->get_stmt_da();
  if (!has_failed || thd->killed ||
      (thd->is_error() && !(generates && is_limit(ddl, outcome->mysql_errno()))))
    return has_failed;

  const pkg_text reason=
      pkg_guard_keep(ddl.actor.session,
                     text(thd->is_error() ? outcome->message_text()
                                          : "the statement cannot be written out for replicas"));
  thd->clear_error();
  outcome->reset_condition_info(thd);
  rust->conclude(&ddl, ddl.kind == PKG_DDL_CREATE ? PKG_NO_ROOM_YET_UNDONE : PKG_NO_ROOM, reason);
  return true;
}

} // namespace pkg::guard
