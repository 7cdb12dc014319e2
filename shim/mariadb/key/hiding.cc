// Leaves the key out of SHOW FULL COLUMNS and the lists of indexes, for the sessions that need it.
// Dump programs read the other lists of columns, which stay whole.
#include "mariadb/key/hooks.h"

#include <sql_i_s.h>
#include <sql_show.h>
#include <sql_table.h>

#include "common/vtable_copy.h"

namespace pkg::key
{
namespace
{

constexpr uint INDEX_NAME_COLUMN= 5;

Hook<int(THD *, TABLE_LIST *, TABLE *, bool, const LEX_CSTRING *, const LEX_CSTRING *)> columns,
    indexes;

Field *hidden_key(THD *thd, const TABLE_LIST *listed, bool has_failed)
{
  Field *key= has_failed || listed->view || !listed->table ? nullptr : column_of(listed->table);
  return key && is_hidden_from(thd) ? key : nullptr;
}

int list_columns(THD *thd, TABLE_LIST *listed, TABLE *result, bool has_failed,
                 const LEX_CSTRING *schema, const LEX_CSTRING *name)
{
  // The session has another LEX while it opens the table.
  const SELECT_LEX *query= result->pos_in_table_list->select_lex;
  const bool is_full= thd->lex->sql_command == SQLCOM_SHOW_FIELDS && query->parent_lex->verbose;
  Field *key= is_full ? hidden_key(thd, listed, has_failed) : nullptr;
  // No other thread has this instance of the table.
  if (key)
    key->invisible= INVISIBLE_SYSTEM;
  const int error= columns.original(thd, listed, result, has_failed, schema, name);
  if (key)
    key->invisible= INVISIBLE_USER;
  return error;
}

thread_local void **own_vtable;

// The primary key is listed first, so the result gets its own vtable back at the next index.
int write_unless_primary(handler *file, const uchar *record)
{
  StringBuffer<NAME_LEN> name;
  file->table->field[INDEX_NAME_COLUMN]->val_str(&name);
  if (is_same(view_of(name), {STRING_WITH_LEN("PRIMARY")}))
    return 0;
  vtable_of(file)= std::exchange(own_vtable, nullptr);
  return file->write_row(record);
}

int list_indexes(THD *thd, TABLE_LIST *listed, TABLE *result, bool has_failed,
                 const LEX_CSTRING *schema, const LEX_CSTRING *name)
{
  const Field *key= hidden_key(thd, listed, has_failed);
  if (key && (key->flags & PRI_KEY_FLAG))
    if (void **changed= vtable_with(
            vtable_of(result->file),
            {{slot_of(&handler::write_row), reinterpret_cast<void *>(write_unless_primary)}}))
      own_vtable= std::exchange(vtable_of(result->file), changed);
  const int error= indexes.original(thd, listed, result, has_failed, schema, name);
  if (own_vtable)
    vtable_of(result->file)= std::exchange(own_vtable, nullptr);
  return error;
}

void **slot_for(enum_schema_tables table)
{
  return reinterpret_cast<void **>(&get_schema_table(table)->process_table);
}

} // namespace

bool hook_listings()
{
  return columns.install(slot_for(SCH_COLUMNS), list_columns) &&
         indexes.install(slot_for(SCH_STATISTICS), list_indexes);
}

void unhook_listings()
{
  indexes.remove();
  columns.remove();
}

} // namespace pkg::key
