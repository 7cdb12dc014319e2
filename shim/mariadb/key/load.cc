// LOAD DATA with no column list, whose file may carry the key. The server would tell of a surplus
// field only after it has written the row, so the first line gets one more target.
#include "mariadb/key/hooks.h"

#include "common/key/writes.h"

namespace pkg::key
{
namespace
{

// Stands where a user variable would, so a line may end before it.
class Surplus final : public Item_user_var_as_out_param
{
public:
  Surplus(THD *thd, Field *key)
      : Item_user_var_as_out_param(thd, &key->field_name), m_table(key->table)
  {
  }

  bool fix_fields(THD *, Item **) override
  {
    compat::mark_fixed(*this);
    bitmap_set_all(m_table->write_set);
    return false;
  }

  // It leaves the list, whose iterator is at its end already.
  bool load_data_set_no_data(THD *thd, const Load_data_param *) override
  {
    List_iterator<Item> targets(thd->lex->field_list);
    while (const Item *target= targets++)
      if (target == this)
        targets.remove();
    return false;
  }

  bool load_data_set_null(THD *thd, const Load_data_param *file) override
  {
    return load_data_set_value(thd, STRING_WITH_LEN("NULL"), file);
  }

  bool load_data_set_value(THD *thd, const char *, uint length,
                           const Load_data_param *file) override
  {
    if (check_long_line(m_table, !length, thd->cuted_fields || thd->is_error()))
      return true;
    // As the server does for a surplus field.
    if (length)
    {
      thd->cuted_fields++;
      push_warning_printf(thd, Sql_condition::WARN_LEVEL_WARN, ER_WARN_TOO_MANY_RECORDS,
                          ER_THD(thd, ER_WARN_TOO_MANY_RECORDS),
                          thd->get_stmt_da()->current_row_for_warning());
    }
    return load_data_set_no_data(thd, file);
  }

private:
  TABLE *const m_table;
};

} // namespace

void prepare_load(THD *thd)
{
  LEX *lex= thd->lex;
  // The list of an earlier round may be of a table that has been closed.
  if (dynamic_cast<Surplus *>(lex->field_list.elem(lex->field_list.elements - 1)))
    lex->field_list.empty();
  const TABLE_LIST *target= lex->query_tables;
  const sql_exchange *file= lex->exchange;
  Field *key= target && !target->view ? column_of(target->table) : nullptr;
  // A prepared statement would keep the list, and the other formats have no fields to count.
  if (!key || !lex->field_list.is_empty() || thd->slave_thread ||
      !thd->stmt_arena->is_conventional() || file->filetype == FILETYPE_XML ||
      !has_distinct_terminators(*file->field_term, *file->line_term))
    return;
  Name_resolution_context *context= &lex->first_select_lex()->context;
  for (Field **field= target->table->field; *field; field++)
    if (Item *item=
            (*field)->invisible ? nullptr : new (thd->mem_root) Item_field(thd, context, *field))
      lex->field_list.push_back(item, thd->mem_root);
  if (Item *item= new (thd->mem_root) Surplus(thd, key))
    lex->field_list.push_back(item, thd->mem_root);
}

} // namespace pkg::key
