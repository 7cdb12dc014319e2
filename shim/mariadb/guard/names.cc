// Statements that take a name from its table: RENAME TABLE, and every kind of drop.
#include "mariadb/guard/hooks.h"

#include <sql_table.h>

namespace pkg::guard
{

bool refuses_rename(THD *thd, pkg_ddl_stage stage)
{
  const pkg_ddl ddl= describe_statement(thd, PKG_DDL_ALTER, stage, empty_clex_str, empty_clex_str);
  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return way == PKG_STOP;

  // The list has old and new names in turn. Only a temporary table is open.
  Dynamic_array<pkg_table_rename> pairs(PSI_INSTRUMENT_MEM);
  for (const TABLE_LIST *from= thd->lex->query_tables; from; from= from->next_local->next_local)
  {
    const TABLE_LIST *to= from->next_local;
    if (!from->table && pairs.append({{text(from->db), text(from->table_name)},
                                      {text(to->db), text(to->table_name)},
                                      occupant_of(thd, from->db, from->table_name),
                                      occupant_of(thd, to->db, to->table_name)}))
    {
      my_error(ER_OUT_OF_RESOURCES, MYF(0));
      return true;
    }
  }
  const bool if_exists= thd->lex->if_exists() || (thd->variables.option_bits & OPTION_IF_EXISTS);
  return rust->judge_renames(&ddl, pairs.front(), pairs.elements(), if_exists) == PKG_REFUSE;
}

void report_drop(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table)
{
  if (!rust->tracks_names())
    return;
  const pkg_table_name name{text(schema), text(table)};
  rust->dropping(&name, occupant_of(thd, schema, table));
}

void report_drop(THD *thd, const char *path)
{
  // The path is "./schema/table". A file with a # is a partition, an index or the server's own.
  char directory[FN_REFLEN], schema[NAME_LEN + 1], table[NAME_LEN + 1];
  const size_t length= dirname_length(path);
  if (!length || strchr(path + length, '#'))
    return;
  strmake(directory, path, std::min(length, sizeof directory) - 1);
  filename_to_tablename(directory + dirname_length(directory), schema, sizeof schema, true);
  filename_to_tablename(path + length, table, sizeof table, true);
  report_drop(thd, Lex_cstring_strlen(schema), Lex_cstring_strlen(table));
}

} // namespace pkg::guard
