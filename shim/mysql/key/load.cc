// LOAD DATA with no column list. A dump's file has the key as its last field, and an application's
// has not.
#include "mysql/key/hooks.h"

#include <sql/item_func.h>
#include <sql/sql_load.h>

namespace pkg::key
{
namespace
{

// A statement stays on one thread, and its id is never used again.
thread_local struct
{
  query_id_t statement;
  const TABLE *table;
  const Item_user_var_as_out_param *surplus;
} loading;

} // namespace

// The field goes to a user variable, since a line may end before one of those.
void prepare_load(THD *thd, TABLE *table)
{
  auto *command= static_cast<Sql_cmd_load_table *>(thd->lex->m_sql_cmd);
  const Table_ref *target= thd->lex->query_tables;
  // The other formats have no fields to count.
  if (!command || !target || target->table != table || target->is_view() ||
      !command->m_opt_fields_or_vars.empty() || command->m_is_bulk_operation ||
      command->m_exchange.file_info.filetype == FILETYPE_XML ||
      (!command->m_exchange.field.field_term->length() &&
       !command->m_exchange.field.enclosed->length()))
    return;
  Name_resolution_context *context= &thd->lex->query_block->context;
  for (Field **field= table->field; *field; field++)
    if (Item *item= (*field)->is_hidden()
                        ? nullptr
                        : new (thd->mem_root)
                              Item_field(context, target->db, target->alias, (*field)->field_name))
      command->m_opt_fields_or_vars.push_back(item);
  auto *surplus= new (thd->mem_root)
      Item_user_var_as_out_param(POS(), Name_string(STRING_WITH_LEN("pk_guard_loaded_key")));
  if (surplus && !command->m_opt_fields_or_vars.push_back(surplus))
  {
    thd->add_item(surplus);
    loading= {thd->query_id, table, surplus};
  }
}

pkg_text loaded_field(const TABLE *table)
{
  if (loading.table != table || loading.statement != table->in_use->query_id)
    return {};
  const user_var_entry *variable= loading.surplus->entry;
  return variable->ptr() ? pkg_text{variable->ptr(), variable->length()} : pkg_text{};
}

} // namespace pkg::key
