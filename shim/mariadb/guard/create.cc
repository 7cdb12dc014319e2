// The hooks on CREATE TABLE, which act before OR REPLACE drops a table or a cluster hears of it.
#include "mariadb/guard/added_key.h"
#include "mariadb/guard/hooks.h"
#include "mariadb/guard/printing.h"
#include "mariadb/guard/rehearsal.h"
#include "mariadb/guard/rewrite.h"

#include <slave.h>
#include <sql_base.h>
#include <sql_db.h>
#include <sql_parse.h>

#include "common/guard/approach.h"

namespace pkg::guard
{
namespace
{

// What a preview leaves for the server to do.
enum class Outcome
{
  PROCEED,
  DONE,
  FAILED
};

pkg_ddl_approach approach(const pkg_ddl &ddl, const Table_specification_st &options,
                          const Alter_info &clauses)
{
  pkg_create_facts facts{nullptr, 0, false, options.sequence, Substitute::is_running()};
  for (const Key &key : clauses.key_list)
    facts.declares_primary_key|= key.type == Key::PRIMARY;
  return approach_create(ddl, clauses, facts);
}

pkg_ddl_verdict judge_as(pkg_ddl &ddl, const TABLE_SHARE *result, const TABLE *open= nullptr)
{
  THD *thd= thd_of(ddl.actor.session);
  pkg_ddl_definition *definition= describe(thd, result, open);
  partition_info *scheme= open ? open->part_info : thd->lex->part_info;
  if (definition && scheme)
    describe_partitioning(thd, scheme, *definition);
  if (definition && scheme && open)
    definition->engine= text(*hton_name(open->file->partition_ht()));
  ddl.after= definition;
  ddl.rewritable= true;
  return judge(ddl);
}

// The locks stay, so that what was judged is what the server finds. In a cluster, a lock that is
// held at the broadcast gets the statement killed.
void close_tables(THD *thd, TABLE_LIST *target)
{
  close_thread_tables(thd);
  if (is_clustered(thd))
    thd->release_transactional_locks();
  for (TABLE_LIST *table= target; table; table= table->next_global)
  {
    table->table= nullptr;
    table->mdl_request.ticket= nullptr;
  }
}

// The table has no room for a key.
Outcome without_key(const pkg_ddl &ddl)
{
  return explain_failure(ddl, true) ? Outcome::FAILED : Outcome::PROCEED;
}

// Runs the session's current statement, which has the key.
Outcome create_current(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, Substitute &statement,
                       TABLE_LIST *outer_target, const TABLE *model)
{
  THD *thd= thd_of(ddl.actor.session);
  {
    Rehearsal rehearsal(thd, thd->lex->query_tables, thd->lex->create_info, thd->lex->alter_info);
    if (rehearsal.build_plain() || (model && !copies_faithfully(model, rehearsal.share())) ||
        rehearsal.try_in_engine())
      return without_key(ddl);
  }
  close_tables(thd, outer_target);
  give_note(thd, verdict);
  if (statement.execute())
    return Outcome::FAILED;
  rust->conclude(&ddl, PKG_KEY_ADDED, {});
  return Outcome::DONE;
}

Outcome create_with_key(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict, LEX_CSTRING text,
                        const TABLE *model)
{
  THD *thd= thd_of(ddl.actor.session);
  TABLE_LIST *target= thd->lex->query_tables;
  Substitute statement(thd);
  return rewrite(statement, text, ddl) ? without_key(ddl)
                                       : create_current(ddl, verdict, statement, target, model);
}

// The text was parsed in a sql_mode that may have changed since, so the new one is only logged.
Outcome create_prepared(const pkg_ddl &ddl, const pkg_ddl_verdict &verdict)
{
  THD *thd= thd_of(ddl.actor.session);
  LEX *lex= thd->lex;
  const Added_key key(ddl, lex->alter_info, lex->create_info);
  Substitute statement(thd, Substitute::TEXT_ONLY);
  return key.has_failed() || rewrite(statement, current_text(thd), ddl)
             ? without_key(ddl)
             : create_current(ddl, verdict, statement, lex->query_tables, nullptr);
}

Outcome preview_like(pkg_ddl &ddl, TABLE_LIST *target, TABLE_LIST *source)
{
  THD *thd= thd_of(ddl.actor.session);
  Private_share unopened(thd, source->db, source->table_name);
  if (!source->table && !source->schema_table && !unopened.read())
    return Outcome::PROCEED;
  uint opened;
  if (ddl.actor.clustered && !source->table &&
      (source->schema_table ||
       occupant_of(thd, source->db, source->table_name) == PKG_KEYLESS_TABLE) &&
      open_tables(thd, &source, &opened, 0))
    return Outcome::FAILED;
  // The server refuses to replace a table by a copy of itself.
  if (thd->lex->create_info.or_replace() && source->table && unique_table(thd, target, source, 0))
    return Outcome::PROCEED;

  const pkg_ddl_verdict verdict=
      judge_as(ddl, source->table ? source->table->s : &unopened.share, source->table);
  if (verdict.action != PKG_GENERATE)
    return verdict.action == PKG_REFUSE ? Outcome::FAILED : Outcome::PROCEED;
  const Plain_syntax syntax(thd, OPTION_EXPLICIT_DEF_TIMESTAMP);
  StringBuffer<STRING_BUFFER_USUAL_SIZE> text(thd->charset());
  spell_out_like(thd, target, source, text);
  return create_with_key(ddl, verdict, view_of(text), source->table);
}

Outcome preview_columns(pkg_ddl &ddl, TABLE_LIST *target)
{
  THD *thd= thd_of(ddl.actor.session);
  Rehearsal rehearsal(thd, target, thd->lex->create_info, thd->lex->alter_info);
  if (rehearsal.build_plain())
  {
    if (!thd->slave_thread)
      return Outcome::FAILED;
    // A source logs a failed CREATE OR REPLACE, so that its replicas drop the table too.
    thd->clear_error();
    return Outcome::PROCEED;
  }
  const pkg_ddl_verdict verdict= judge_as(ddl, rehearsal.share());
  if (verdict.action != PKG_GENERATE)
    return verdict.action == PKG_REFUSE ? Outcome::FAILED : Outcome::PROCEED;
  return verdict.only_adds && !thd->stmt_arena->is_conventional()
             ? create_prepared(ddl, verdict)
             : create_with_key(ddl, verdict, current_text(thd), nullptr);
}

bool exists(THD *thd, const TABLE_LIST *table)
{
  return ha_table_exists(thd, &table->db, &table->table_name);
}

// The server's own objections come first: privileges, locks, and a name that is taken.
Outcome preview(THD *thd, pkg_ddl &ddl, const DDL_options_st &options)
{
  LEX *lex= thd->lex;
  TABLE_LIST *target= lex->query_tables, *source= target->next_global;
  if (create_table_precheck(thd, lex->create_last_non_select_table->next_global, target))
    return Outcome::FAILED;
  uint opened;
  if (ddl.actor.clustered)
  {
    if (!options.or_replace() && exists(thd, target))
      return Outcome::PROCEED;
  }
  else if (open_tables(thd, options, &lex->query_tables, &opened, 0))
  {
    if (thd->is_error())
      return Outcome::FAILED;
    my_ok(thd); // IF NOT EXISTS
    return Outcome::DONE;
  }

  if (check_db_dir_existence(target->db.str))
    return Outcome::PROCEED;
  ddl.replaces= options.or_replace() && exists(thd, target);
  if (options.like())
    return preview_like(ddl, target, source);
  if (ddl.kind != PKG_DDL_DISCOVER)
    return preview_columns(ddl, target);
  return exists(thd, target) && judge(ddl).action == PKG_REFUSE ? Outcome::FAILED
                                                                : Outcome::PROCEED;
}

bool execute(Sql_cmd *command, THD *thd)
{
  LEX *lex= thd->lex;
  const SELECT_LEX *select= lex->first_select_lex();
  if (lex->tmp_table() || select->item_list.elements || select->tvc)
    return hooks::create_table.pass(GUARD, command, thd);

  DDL_options_st options= lex->create_info;
  if (thd->slave_thread && slave_ddl_exec_mode_options == SLAVE_EXEC_MODE_IDEMPOTENT &&
      !options.if_not_exists())
    options.add(DDL_options_st::OPT_OR_REPLACE);
  TABLE_LIST *target= lex->query_tables;
  const bool discovers= !options.like() && lex->alter_info.create_list.is_empty();
  pkg_ddl ddl= describe_statement(thd, discovers ? PKG_DDL_DISCOVER : PKG_DDL_CREATE, PKG_PREVIEW,
                                  target->db, target->table_name);
  const pkg_ddl_approach way= approach(ddl, lex->create_info, lex->alter_info);
  if (way <= PKG_STOP)
    return way == PKG_STOP || hooks::create_table.pass(GUARD, command, thd);
  bool drops_first= options.or_replace();
  if (way == PKG_JUDGE_FIRST)
  {
    const Outcome outcome= preview(thd, ddl, options);
    if (outcome != Outcome::PROCEED)
      return outcome == Outcome::FAILED;
    close_tables(thd, target);
    if (thd->open_temporary_tables(target))
      return true;
    drops_first= drops_first && exists(thd, target);
  }
  expect_table(thd, ddl.kind, drops_first ? PKG_COMMITTED : PKG_FINAL);
  return hooks::create_table.pass(GUARD, command, thd);
}

// The tables are open and the name is locked. `sink` holds this execution's copy of the clauses.
int prepare_selection(select_create *sink, List<Item> &values, SELECT_LEX_UNIT *unit)
{
  THD *thd= sink->thd;
  Table_specification_st &options= *sink->create_info;
  if (options.tmp_table())
    return hooks::prepare_create_select.pass(GUARD, sink, values, unit);

  const TABLE_LIST *target= sink->table_list;
  pkg_ddl ddl=
      describe_statement(thd, PKG_DDL_CREATE_SELECT, PKG_PREVIEW, target->db, target->table_name);
  const pkg_ddl_approach way= approach(ddl, options, *sink->alter_info);
  if (way <= PKG_STOP)
    return way == PKG_STOP ? -1 : hooks::prepare_create_select.pass(GUARD, sink, values, unit);
  const auto proceed= [&]
  {
    expect_table(thd, ddl.kind, options.or_replace() ? PKG_COMMITTED : PKG_FINAL);
    return hooks::prepare_create_select.pass(GUARD, sink, values, unit);
  };
  if (way == PKG_JUDGE || check_db_dir_existence(target->db.str))
    return proceed();

  ddl.replaces= options.or_replace() && exists(thd, target);
  Rehearsal as_given(thd, target, options, *sink->alter_info);
  if (as_given.build_selected(values))
    return -1;
  const pkg_ddl_verdict verdict= judge_as(ddl, as_given.share());
  if (verdict.action != PKG_GENERATE)
    return verdict.action == PKG_REFUSE ? -1 : proceed();

  const auto adds_key= [&]
  {
    const Plain_syntax syntax(thd);
    Added_key key(ddl, *sink->alter_info, options);
    Rehearsal with_key(thd, target, options, *sink->alter_info);
    if (key.has_failed() || with_key.build_selected(values) ||
        (mysql_bin_log.is_open() && !survives_printing(thd, with_key.share())) ||
        with_key.try_in_engine())
      return false;
    key.keep();
    return true;
  };
  if (!adds_key())
    return without_key(ddl) == Outcome::FAILED ? -1 : proceed();
  // No text is needed, since in row format the server logs the definition.
  thd->set_current_stmt_binlog_format_row();
  // It does so in the session's syntax, and some dialects hide a column's comment.
  const Plain_syntax syntax(thd);
  give_note(thd, verdict);
  const int error= proceed();
  if (!error)
    rust->conclude(&ddl, PKG_KEY_ADDED, {});
  return error;
}

} // namespace

bool hook_create()
{
  return hooks::create_table.subscribe(GUARD, execute) &&
         hooks::prepare_create_select.subscribe(GUARD, prepare_selection);
}

} // namespace pkg::guard
