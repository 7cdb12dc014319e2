// LOAD DATA with no column list. A dump's file has the key as its last field, and an application's
// has not.
#include "mariadb/key/hooks.h"

namespace pkg::key
{
namespace
{

// Stands where a user variable would, so a line may end before it.
class Optional_key final : public Item_user_var_as_out_param
{
public:
  Optional_key(THD *thd, Field *key) : Item_user_var_as_out_param(thd, &key->field_name), m_key(key)
  {
  }

  bool fix_fields(THD *, Item **) override
  {
    compat::mark_fixed(*this);
    bitmap_set_all(m_key->table->write_set);
    return false;
  }

  bool load_data_set_no_data(THD *, const Load_data_param *) override
  {
    m_key->clear_has_explicit_value();
    return false;
  }

  bool load_data_set_null(THD *thd, const Load_data_param *file) override
  {
    return load_data_set_value(thd, STRING_WITH_LEN("NULL"), file);
  }

  bool load_data_set_value(THD *thd, const char *field, uint length,
                           const Load_data_param *file) override
  {
    if (rust->is_value({field, length}))
    {
      m_key->set_notnull();
      m_key->store(field, length, &my_charset_latin1);
      m_key->set_has_explicit_value();
      return false;
    }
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
  Field *const m_key;
};

} // namespace

void prepare_load(THD *thd)
{
  LEX *lex= thd->lex;
  const TABLE_LIST *target= lex->query_tables;
  const sql_exchange *file= lex->exchange;
  // The server may have closed the table since an earlier round, and with it the listed fields.
  thread_local query_id_t listed_for;
  if (listed_for == thd->query_id)
    lex->field_list.empty();
  // A prepared statement would keep the list, and the other formats have no fields to count.
  if (!target || !target->table || target->view || !lex->field_list.is_empty() ||
      !thd->stmt_arena->is_conventional() || file->filetype == FILETYPE_XML ||
      (!file->field_term->length() && !file->enclosed->length()))
    return;
  Field *key= column_of(target->table);
  if (!key)
    return;
  listed_for= thd->query_id;
  Name_resolution_context *context= &lex->first_select_lex()->context;
  for (Field **field= target->table->field; *field; field++)
    if (Item *item=
            (*field)->invisible ? nullptr : new (thd->mem_root) Item_field(thd, context, *field))
      lex->field_list.push_back(item, thd->mem_root);
  if (Item *item= new (thd->mem_root) Optional_key(thd, key))
    lex->field_list.push_back(item, thd->mem_root);
}

} // namespace pkg::key
