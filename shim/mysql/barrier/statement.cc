#include "mysql/barrier/statement.h"

#include <sql/create_field.h>
#include <sql/mysqld.h>
#include <sql/rpl_filter.h>
#include <sql/sp_head.h>
#include <sql/sql_alter.h>

namespace pkg::barrier
{
namespace
{

void use_charsets(THD *thd, const CHARSET_INFO *client, const CHARSET_INFO *connection)
{
  thd->variables.character_set_client= client;
  thd->variables.collation_connection= connection;
  thd->update_charset();
}

const char *as_stored(THD *thd, const char *name, size_t length)
{
  char *copy= thd->strmake(name, length);
  if (copy && lower_case_table_names)
    my_casedn_str(system_charset_info, copy);
  return copy ? copy : "";
}

void use_settings_of(THD *thd, const Query_log_event *event, Rpl_filter *filter)
{
  size_t length= event->db_len;
  const char *schema= filter->get_rewrite_db(as_stored(thd, event->db, length), &length);
  thd->set_db({schema, length});
  thd->server_id= event->server_id;
  thd->variables.pseudo_thread_id= event->thread_id;
  if (event->sql_mode_inited)
    thd->variables.sql_mode= event->sql_mode & MODE_ALLOWED_MASK;
  if (!event->charset_inited)
    return;
  const CHARSET_INFO *client= get_charset(uint2korr(event->charset), MYF(0));
  const CHARSET_INFO *connection= get_charset(uint2korr(event->charset + 2), MYF(0));
  if (client && client->state_maps && connection)
    use_charsets(thd, client, connection);
}

bool names_schema(const LEX *lex)
{
  return lex->sql_command == SQLCOM_DROP_DB || lex->sql_command == SQLCOM_CREATE_DB;
}

bool passes_filters(THD *thd, Rpl_filter *filter)
{
  const LEX *lex= thd->lex;
  const char *schema= thd->db().str;
  if (schema && !filter->db_ok(schema, false))
    return false;
  if (names_schema(lex))
    return !schema || !filter->get_do_db()->is_empty() || !filter->get_ignore_db()->is_empty() ||
           filter->db_ok_with_wild_table(schema);
  return !filter->is_on() || !lex->query_tables || filter->tables_ok(schema, lex->query_tables);
}

bool list_tables(THD *thd, pkg_barrier_statement &facts)
{
  const LEX *lex= thd->lex;
  size_t count= 1;
  for (const Table_ref *table= lex->query_tables; table; table= table->next_global)
    count++;
  auto *names= thd->mem_root->ArrayAlloc<pkg_table_name>(count);
  if (!(facts.tables= names))
    return false;
  // The names in a CREATE TRIGGER go with its body, when the parsing ends.
  const auto copy= [=](const char *name) { return text(as_stored(thd, name, strlen(name))); };
  for (const Table_ref *table= lex->query_tables; table; table= table->next_global)
    names[facts.table_count++]= {copy(table->db), copy(table->table_name)};
  if (names_schema(lex))
    facts.name= {copy(lex->name.str), {}};
  else if (facts.command == PKG_BARRIER_CREATE_TRIGGER || facts.command == PKG_BARRIER_DROP_TRIGGER)
    facts.name= {copy(lex->spname->m_db.str), text(thd->mem_strdup(lex->spname->m_name.str))};
  else if (facts.renames)
    facts.name= {copy(lex->alter_info->new_db_name.str), copy(lex->alter_info->new_table_name.str)};
  return true;
}

bool list_new_columns(THD *thd, pkg_barrier_statement &facts)
{
  if (!thd->lex->alter_info ||
      !(facts.command == PKG_BARRIER_ALTER_TABLE || facts.command == PKG_BARRIER_CREATE_TABLE))
    return true;
  List<Create_field> &fields= thd->lex->alter_info->create_list;
  auto *columns= thd->mem_root->ArrayAlloc<pkg_ddl_column>(fields.size() + 1);
  for (const Create_field &field : fields)
    if (columns && !field.change)
    {
      pkg_ddl_column &column= columns[facts.new_column_count++];
      column.name= text(field.field_name);
      column.comment= text(field.comment);
      column.invisible= field.hidden != dd::Column::enum_hidden_type::HT_VISIBLE;
      column.auto_increment= field.auto_flags & Field::NEXT_NUMBER;
    }
  return (facts.new_columns= columns);
}

pkg_text in_utf8(THD *thd, const char *start, size_t length)
{
  LEX_STRING converted;
  const Silence silence(thd, false);
  if (thd->convert_string(&converted, &my_charset_utf8mb4_bin, start, length, thd->charset()))
    return {};
  return {converted.str, converted.length};
}

bool list_pieces(THD *thd, LEX_CSTRING query, pkg_barrier_statement &facts)
{
  Tokens tokens(thd->mem_root);
  pkg_text *pieces= tokenize(thd, query, tokens)
                        ? nullptr
                        : thd->mem_root->ArrayAlloc<pkg_text>(2 * tokens.size() + 1);
  const auto convert= [=](const char *start, size_t length) { return in_utf8(thd, start, length); };
  if (pieces)
    cut(text(query), tokens.data(), tokens.size(), pieces, convert, facts);
  return pieces;
}

void note_clauses(const Alter_info &alter, pkg_barrier_statement &facts)
{
  facts.moves_tablespace=
      alter.flags & (Alter_info::ALTER_DISCARD_TABLESPACE | Alter_info::ALTER_IMPORT_TABLESPACE);
  facts.maintains_partitions= alter.flags & Alter_info::ALTER_ADMIN_PARTITION;
  facts.truncates_partitions= alter.flags & Alter_info::ALTER_TRUNCATE_PARTITION;
  facts.drops_partitions= alter.flags & Alter_info::ALTER_DROP_PARTITION;
  facts.exchanges_partition= alter.flags & Alter_info::ALTER_EXCHANGE_PARTITION;
  facts.renames= alter.new_table_name.str && !facts.exchanges_partition;
}

} // namespace

Parsed_event::Parsed_event(THD *thd, const Query_log_event *event)
    : m_thd(thd), m_event(event), m_mode(thd->variables.sql_mode), m_server(thd->server_id),
      m_thread(thd->variables.pseudo_thread_id), m_client(thd->variables.character_set_client),
      m_connection(thd->variables.collation_connection)
{
  thd->swap_query_arena(m_arena, &m_outer_arena);
  Rpl_filter *filter= thd->rli_slave->rpl_filter;
  use_settings_of(thd, event, filter);
  const Silence silence(thd, false);
  m_statement.emplace(thd).parse(String(event->query, event->q_len, thd->charset()));
  m_is_applied= !thd->is_error() && passes_filters(thd, filter);
}

Parsed_event::~Parsed_event()
{
  m_statement.reset();
  m_thd->free_items();
  m_thd->swap_query_arena(m_outer_arena, &m_arena);
  m_thd->set_db(NULL_CSTR);
  m_thd->variables.sql_mode= m_mode;
  m_thd->server_id= m_server;
  m_thd->variables.pseudo_thread_id= m_thread;
  use_charsets(m_thd, m_client, m_connection);
  if (!m_is_applied && !m_thd->is_fatal_error())
  {
    m_thd->clear_error();
    m_thd->get_stmt_da()->reset_condition_info(m_thd);
  }
}

bool Parsed_event::describe(pkg_barrier_statement &facts) const
{
  if (!lex() || (facts.command= command_of(lex())) == PKG_BARRIER_OTHER)
    return false;
  const LEX *lex= m_thd->lex;
  const bool creates= facts.command == PKG_BARRIER_CREATE_TABLE;
  const bool drops= facts.command == PKG_BARRIER_DROP_TABLE;
  const auto options=
      creates || facts.command == PKG_BARRIER_CREATE_SCHEMA ? lex->create_info->options : 0;
  facts.is_temporary= drops ? lex->drop_temporary : options & HA_LEX_CREATE_TMP_TABLE;
  facts.is_conditional= drops ? lex->drop_if_exists : options & HA_LEX_CREATE_IF_NOT_EXISTS;
  facts.is_like= options & HA_LEX_CREATE_TABLE_LIKE;
  if (facts.command == PKG_BARRIER_ALTER_TABLE && lex->alter_info)
    note_clauses(*lex->alter_info, facts);
  facts.selects= creates && !lex->query_block->field_list_is_empty();
  facts.commits_later= creates && lex->create_info->m_transactional_ddl;
  facts.has_ansi_quotes= m_thd->variables.sql_mode & MODE_ANSI_QUOTES;
  facts.sql_mode= m_thd->variables.sql_mode;
  if (list_tables(m_thd, facts) && list_new_columns(m_thd, facts) &&
      list_pieces(m_thd, {m_event->query, m_event->q_len}, facts))
    return true;
  m_thd->fatal_error();
  return false;
}

} // namespace pkg::barrier
