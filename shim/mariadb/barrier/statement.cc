#include "mariadb/barrier/statement.h"

#include <rpl_filter.h>
#include <sp_head.h>

extern "C" void *_ZTV33Sql_cmd_discard_import_tablespace[];

namespace pkg::barrier
{
namespace
{

pkg_text as_stored(THD *thd, const char *name, size_t length)
{
  const size_t room= 2 * length + 1;
  char *copy= static_cast<char *>(alloc_root(thd->mem_root, room));
  if (!copy)
    return {"", 0};
  memset(copy, 0, room);
  if (lower_case_table_names)
    return {copy, files_charset_info->casedn(name, length, copy, room - 1)};
  return {static_cast<char *>(memcpy(copy, name, length)), length};
}

void use_settings_of(THD *thd, const Query_log_event *event, Rpl_filter *filter)
{
  pkg_text schema= as_stored(thd, event->db, event->db_len);
  const LEX_CSTRING rewritten{filter->get_rewrite_db(schema.data, &schema.length), schema.length};
  thd->set_db(&rewritten);
  thd->variables.server_id= event->server_id;
  thd->variables.pseudo_thread_id= event->thread_id;
  if (event->sql_mode_inited)
    thd->variables.sql_mode= event->sql_mode;
  if (!event->charset_inited)
    return;
  CHARSET_INFO *client= get_charset(uint2korr(event->charset), MYF(0));
  CHARSET_INFO *connection= get_charset(uint2korr(event->charset + 2), MYF(0));
  if (client && client->state_map && connection)
    thd->update_charset(client, connection);
}

bool names_schema(const LEX *lex)
{
  return lex->sql_command == SQLCOM_DROP_DB || lex->sql_command == SQLCOM_CREATE_DB;
}

bool passes_table_filters(THD *thd, Rpl_filter *filter)
{
  LEX *lex= thd->lex;
  if (names_schema(lex))
    return filter->db_ok(lex->name.str) && filter->db_ok_with_wild_table(lex->name.str);
  return !filter->is_on() || !lex->query_tables ||
         filter->tables_ok(thd->db.str, lex->query_tables);
}

template <typename Item> Item *array(THD *thd, size_t count)
{
  return static_cast<Item *>(alloc_root(thd->mem_root, (count + 1) * sizeof(Item)));
}

bool list_tables(THD *thd, pkg_barrier_statement &facts)
{
  LEX *lex= thd->lex;
  size_t count= 0;
  for (const TABLE_LIST *table= lex->query_tables; table; table= table->next_global)
    count++;
  auto *names= array<pkg_table_name>(thd, count);
  if (!(facts.tables= names))
    return false;
  for (const TABLE_LIST *table= lex->query_tables; table; table= table->next_global)
    if (!table->sequence)
      names[facts.table_count++]= {text(table->db), text(table->table_name)};
  if (names_schema(lex))
    facts.name= {as_stored(thd, lex->name.str, lex->name.length), {}};
  else if (facts.command == PKG_BARRIER_CREATE_TRIGGER || facts.command == PKG_BARRIER_DROP_TRIGGER)
    facts.name= {text(lex->spname->m_db), text(lex->spname->m_name)};
  else if (facts.renames || facts.converts_partition)
    facts.name= {
        as_stored(thd, lex->first_select_lex()->db.str, lex->first_select_lex()->db.length),
        as_stored(thd, lex->name.str, lex->name.length)};
  return true;
}

bool list_new_columns(THD *thd, pkg_barrier_statement &facts)
{
  List<Create_field> &fields= thd->lex->alter_info.create_list;
  auto *columns= array<pkg_ddl_column>(thd, fields.elements);
  if (!(facts.new_columns= columns))
    return false;
  if (facts.command == PKG_BARRIER_ALTER_TABLE || facts.command == PKG_BARRIER_CREATE_TABLE)
    for (const Create_field &field : fields)
      if (!field.change.str)
      {
        pkg_ddl_column &column= columns[facts.new_column_count++]= {};
        column.name= text(field.field_name);
        column.comment= text(field.comment);
        column.invisible= field.invisible != VISIBLE;
        column.auto_increment= field.flags & AUTO_INCREMENT_FLAG;
        column.from_sequence= takes_next_value(field);
      }
  return true;
}

pkg_text in_utf8(THD *thd, const char *start, size_t length)
{
  LEX_STRING converted;
  if (thd->convert_string(&converted, &my_charset_utf8mb4_bin, start, length, thd->charset()))
    return {};
  return {converted.str, converted.length};
}

bool list_pieces(THD *thd, LEX_CSTRING query, pkg_barrier_statement &facts)
{
  Tokens tokens(PSI_INSTRUMENT_MEM);
  pkg_text *pieces=
      tokenize(thd, query, tokens) ? nullptr : array<pkg_text>(thd, 2 * tokens.elements());
  const auto convert= [=](const char *start, size_t length) { return in_utf8(thd, start, length); };
  if (pieces)
    cut(text(query), tokens.front(), tokens.elements(), pieces, convert, facts);
  return pieces;
}

void note_clauses(const LEX *lex, pkg_barrier_statement &facts)
{
  const auto partitions= lex->alter_info.partition_flags;
  facts.ignores= lex->ignore;
  facts.renames= lex->alter_info.flags & ALTER_RENAME;
  facts.moves_tablespace=
      lex->m_sql_cmd && *reinterpret_cast<void ***>(lex->m_sql_cmd) ==
                            _ZTV33Sql_cmd_discard_import_tablespace + VTABLE_HEADER;
  facts.maintains_partitions= partitions & ALTER_PARTITION_ADMIN;
  facts.truncates_partitions= partitions & ALTER_PARTITION_TRUNCATE;
  facts.drops_partitions= partitions & ALTER_PARTITION_DROP;
  facts.exchanges_partition= partitions & ALTER_PARTITION_EXCHANGE;
  facts.converts_table= partitions & ALTER_PARTITION_CONVERT_IN;
  facts.converts_partition= partitions & ALTER_PARTITION_CONVERT_OUT;
}

} // namespace

Parsed_event::Parsed_event(THD *thd, const Query_log_event *event)
    : m_thd(thd), m_event(event), m_mode(thd->variables.sql_mode),
      m_server(thd->variables.server_id), m_thread(thd->variables.pseudo_thread_id),
      m_client(thd->variables.character_set_client),
      m_connection(thd->variables.collation_connection),
      m_arena(&m_memory, Query_arena::STMT_CONVENTIONAL_EXECUTION)
{
  init_sql_alloc(PSI_INSTRUMENT_ME, &m_memory, 8192, 0, MYF(MY_THREAD_SPECIFIC));
  thd->set_n_backup_active_arena(&m_arena, &m_outer_arena);
  Rpl_filter *filter= channel_of(thd)->rpl_filter;
  use_settings_of(thd, event, filter);
  m_statement.emplace(thd);
  if (!filter->db_ok(thd->db.str))
    return;
  m_statement->parse(String(event->query, event->q_len, thd->charset()));
  m_is_applied= !thd->is_error() && passes_table_filters(thd, filter);
}

Parsed_event::~Parsed_event()
{
  m_statement.reset();
  m_thd->restore_active_arena(&m_arena, &m_outer_arena);
  m_arena.free_items();
  free_root(&m_memory, MYF(0));
  m_thd->set_db(&null_clex_str);
  m_thd->variables.sql_mode= m_mode;
  m_thd->variables.server_id= m_server;
  m_thd->variables.pseudo_thread_id= m_thread;
  m_thd->update_charset(m_client, m_connection);
  if (!m_is_applied && !m_thd->is_fatal_error)
    m_thd->clear_error(true);
}

bool Parsed_event::describe(pkg_barrier_statement &facts) const
{
  if (!lex() || (facts.command= command_of(lex())) == PKG_BARRIER_OTHER)
    return false;
  LEX *lex= m_thd->lex;
  // The parser sets `create_info` only for the statements that use it.
  const bool creates= facts.command == PKG_BARRIER_CREATE_TABLE;
  if (creates || facts.command == PKG_BARRIER_DROP_TABLE || names_schema(lex))
  {
    facts.is_temporary= lex->tmp_table();
    facts.is_conditional= lex->create_info.if_not_exists() || lex->create_info.if_exists();
    facts.replaces= lex->create_info.or_replace();
    facts.is_like= lex->create_info.like();
  }
  if (facts.command == PKG_BARRIER_ALTER_TABLE)
    note_clauses(lex, facts);
  facts.selects= creates && lex->first_select_lex()->item_list.elements;
#if PKG_HAS_TWO_PHASE_ALTER
  facts.is_tentative= m_event->gtid_flags_extra &
                      (Gtid_log_event::FL_START_ALTER_E1 | Gtid_log_event::FL_ROLLBACK_ALTER_E1);
#endif
  facts.has_ansi_quotes= m_thd->variables.sql_mode & MODE_ANSI_QUOTES;
  facts.sql_mode= m_thd->variables.sql_mode;
  if (list_tables(m_thd, facts) && list_new_columns(m_thd, facts) &&
      list_pieces(m_thd, {m_event->query, m_event->q_len}, facts))
    return true;
  m_thd->fatal_error();
  return false;
}

} // namespace pkg::barrier
