#include "mariadb/barrier/statement.h"

#include <rpl_filter.h>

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
  if (event->sql_mode_inited)
    thd->variables.sql_mode= event->sql_mode;
  if (!event->charset_inited)
    return;
  CHARSET_INFO *client= get_charset(uint2korr(event->charset), MYF(0));
  CHARSET_INFO *connection= get_charset(uint2korr(event->charset + 2), MYF(0));
  if (client && client->state_map && connection)
    thd->update_charset(client, connection);
}

bool drops_schema(const LEX *lex)
{
  return lex->sql_command == SQLCOM_DROP_DB ||
         (lex->sql_command == SQLCOM_CREATE_DB && lex->create_info.or_replace());
}

bool passes_table_filters(THD *thd, Rpl_filter *filter)
{
  LEX *lex= thd->lex;
  if (drops_schema(lex))
    return filter->db_ok(lex->name.str) && filter->db_ok_with_wild_table(lex->name.str);
  return !filter->is_on() || !lex->query_tables ||
         filter->tables_ok(thd->db.str, lex->query_tables);
}

bool changes_tables(const LEX *lex)
{
  const auto partitions= lex->alter_info.partition_flags;
  switch (lex->sql_command)
  {
  case SQLCOM_CREATE_TABLE:
  case SQLCOM_DROP_TABLE:
    return !lex->tmp_table();
  case SQLCOM_ALTER_TABLE:
    return !(partitions & ALTER_PARTITION_ADMIN) || (partitions & ALTER_PARTITION_TRUNCATE);
  case SQLCOM_CREATE_INDEX:
  case SQLCOM_DROP_INDEX:
  case SQLCOM_RENAME_TABLE:
  case SQLCOM_TRUNCATE:
    return true;
  default:
    return drops_schema(lex);
  }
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
  if (drops_schema(lex))
    *names++= {as_stored(thd, lex->name.str, lex->name.length), {}};
  // A CREATE only reads its other tables.
  for (const TABLE_LIST *table= lex->query_tables; table;
       table= lex->sql_command == SQLCOM_CREATE_TABLE ? nullptr : table->next_global)
    if (!table->sequence)
      *names++= {text(table->db), text(table->table_name)};
  if (facts.alters && (lex->alter_info.flags & ALTER_RENAME))
    *names++= {text(lex->first_select_lex()->db), text(lex->name)};
  facts.table_count= names - facts.tables;
  return true;
}

bool list_new_columns(THD *thd, pkg_barrier_statement &facts)
{
  List<Create_field> &fields= thd->lex->alter_info.create_list;
  auto *columns= array<pkg_ddl_column>(thd, fields.elements);
  if (!(facts.new_columns= columns))
    return false;
  if (facts.alters || thd->lex->sql_command == SQLCOM_CREATE_TABLE)
    for (const Create_field &field : fields)
      if (!field.change.str)
      {
        pkg_ddl_column &column= columns[facts.new_column_count++]= {};
        column.name= text(field.field_name);
        column.comment= text(field.comment);
        column.invisible= field.invisible != VISIBLE;
        column.auto_increment= field.flags & AUTO_INCREMENT_FLAG;
        column.from_sequence= guard::takes_next_value(field);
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

bool list_tokens(THD *thd, LEX_CSTRING query, pkg_barrier_statement &facts)
{
  guard::Tokens ranges(PSI_INSTRUMENT_MEM);
  pkg_text *tokens=
      guard::tokenize(thd, query, ranges) ? nullptr : array<pkg_text>(thd, ranges.elements());
  for (size_t i= 0; tokens && i < ranges.elements(); i++)
    tokens[facts.token_count++]=
        in_utf8(thd, query.str + ranges.at(i).start, ranges.at(i).end - ranges.at(i).start);
  return (facts.tokens= tokens);
}

} // namespace

Parsed_event::Parsed_event(THD *thd, const Query_log_event *event)
    : m_thd(thd), m_event(event), m_mode(thd->variables.sql_mode),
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
  m_thd->update_charset(m_client, m_connection);
  if (!m_is_applied && !m_thd->is_fatal_error)
    m_thd->clear_error(true);
}

bool Parsed_event::describe(pkg_barrier_statement &facts) const
{
  if (!lex() || !changes_tables(lex()))
    return false;
  const LEX *lex= m_thd->lex;
  const bool creates= lex->sql_command == SQLCOM_CREATE_TABLE;
  facts.alters= lex->sql_command == SQLCOM_ALTER_TABLE;
  const auto partitions= facts.alters ? lex->alter_info.partition_flags : 0;
  facts.exchanges= partitions & ALTER_PARTITION_EXCHANGE;
  facts.deletes_rows= lex->sql_command == SQLCOM_TRUNCATE ||
                      lex->sql_command == SQLCOM_DROP_TABLE || drops_schema(lex) ||
                      (creates && lex->create_info.or_replace()) ||
                      (partitions & (ALTER_PARTITION_DROP | ALTER_PARTITION_TRUNCATE));
  facts.selects= creates && m_thd->lex->first_select_lex()->item_list.elements;
#if PKG_HAS_TWO_PHASE_ALTER
  facts.is_tentative= m_event->gtid_flags_extra &
                      (Gtid_log_event::FL_START_ALTER_E1 | Gtid_log_event::FL_ROLLBACK_ALTER_E1);
#endif
  facts.has_ansi_quotes= m_thd->variables.sql_mode & MODE_ANSI_QUOTES;
  facts.text= in_utf8(m_thd, m_event->query, m_event->q_len);
  if (list_tables(m_thd, facts) && list_new_columns(m_thd, facts) &&
      list_tokens(m_thd, {m_event->query, m_event->q_len}, facts))
    return true;
  m_thd->fatal_error();
  return false;
}

} // namespace pkg::barrier
