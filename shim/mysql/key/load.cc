// LOAD DATA with no column list, whose file may carry the key. The server would tell of a surplus
// field only after it has written the row, so the first line gets one more target.
#include "mysql/key/hooks.h"

#include <sql/derror.h>
#include <sql/item_func.h>
#include <sql/sql_load.h>

#include "common/key/writes.h"

namespace pkg::key
{
namespace
{

// A user variable, since a line may end before one of those. The session does not list it.
class Surplus final : public Item_user_var_as_out_param
{
public:
  Surplus() : Item_user_var_as_out_param(POS(), Name_string(STRING_WITH_LEN("surplus")))
  {
    entry= nullptr;
  }

  ~Surplus() override
  {
    if (entry)
      entry->destroy();
  }

  bool fix_fields(THD *thd, Item **) override
  {
    fixed= true;
    entry= user_var_entry::create(thd, name, &my_charset_bin);
    return !entry;
  }
};

// The client's LOAD DATA into this table, or null. A trigger's statement has another LEX.
Sql_cmd_load_table *load_into(const TABLE *table)
{
  const THD *thd= table->in_use;
  const LEX *lex= thd->lex;
  const bool is_load= lex->sql_command == SQLCOM_LOAD && !thd->slave_thread && lex->query_tables &&
                      lex->query_tables->table == table && !lex->query_tables->is_view();
  return is_load ? static_cast<Sql_cmd_load_table *>(lex->m_sql_cmd) : nullptr;
}

Surplus *surplus_of(Sql_cmd_load_table *load)
{
  return load && !load->m_opt_fields_or_vars.empty()
             ? dynamic_cast<Surplus *>(load->m_opt_fields_or_vars.back())
             : nullptr;
}

} // namespace

void prepare_load(TABLE *table)
{
  THD *thd= table->in_use;
  Sql_cmd_load_table *load= load_into(table);
  if (surplus_of(load))
    load->m_opt_fields_or_vars.clear();
  // The other formats have no fields to count.
  if (!load || !column_of(table) || !load->m_opt_fields_or_vars.empty() || compat::is_bulk(load) ||
      compat::format_of(load->m_exchange, compat::NEWEST) == FILETYPE_XML ||
      !has_distinct_terminators(*load->m_exchange.field.field_term,
                                *load->m_exchange.line.line_term))
    return;
  const Table_ref *target= thd->lex->query_tables;
  Name_resolution_context *context= &thd->lex->query_block->context;
  for (Field **field= table->field; *field; field++)
    if (Item *item= (*field)->is_hidden() ? nullptr
                                          : new (thd->mem_root)
                                                Item_field(context, target->db, target->alias,
                                                           thd->mem_strdup((*field)->field_name)))
      load->m_opt_fields_or_vars.push_back(item);
  if (auto *surplus= new (thd->mem_root) Surplus)
  {
    thd->add_item(surplus);
    load->m_opt_fields_or_vars.push_back(surplus);
  }
}

bool check_first_line(TABLE *table)
{
  THD *thd= table->in_use;
  Sql_cmd_load_table *load= load_into(table);
  const Surplus *surplus= surplus_of(load);
  if (!surplus)
    return false;
  load->m_opt_fields_or_vars.pop_back();
  const user_var_entry *field= surplus->entry;
  if (!field || !field->ptr())
    return false;
  if (check_long_line(table, !field->length(), thd->num_truncated_fields || thd->is_error()))
    return true;
  // As the server does for a surplus field.
  if (field->length() && !thd->is_error())
  {
    thd->num_truncated_fields++;
    push_warning_printf(thd, Sql_condition::SL_WARNING, ER_WARN_TOO_MANY_RECORDS,
                        ER_THD(thd, ER_WARN_TOO_MANY_RECORDS),
                        thd->get_stmt_da()->current_row_for_condition());
  }
  return false;
}

} // namespace pkg::key
