// Leaves the key out of SHOW FULL COLUMNS and the lists of indexes, for the sessions that need it.
// Dump programs read the other lists of columns, which stay whole.
//
// These are views of the data dictionary, which ask IS_VISIBLE_DD_OBJECT about each row.
#include "mysql/key/hooks.h"

#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/types/column.h>
#include <sql/dd/types/index.h>
#include <sql/dd/types/index_element.h>
#include <sql/dd/types/table.h>
#include <sql/item_func.h>

extern "C" void *_ZTV30Item_func_is_visible_dd_object[];

namespace pkg::key
{
namespace
{

Hook<longlong(Item_func *)> showing;

// Null unless the query reads that column.
Field *field_named(const TABLE *row, const char *name)
{
  for (Field **field= row->field; *field; field++)
    if (!strcmp((*field)->field_name, name) &&
        bitmap_is_set(row->read_set, (*field)->field_index()))
      return *field;
  return nullptr;
}

bool holds(const TABLE *row, const char *name, pkg_text wanted)
{
  StringBuffer<STRING_BUFFER_USUAL_SIZE> buffer;
  const Field *field= field_named(row, name);
  return field && is_same(field->val_str(&buffer)->lex_cstring(), wanted);
}

bool is_our_column(const TABLE *row)
{
  return holds(row, "comment", rust->marker) && holds(row, "hidden", text("User"));
}

bool has_our_key(THD *thd, const TABLE *index)
{
  const Field *id= field_named(index, "table_id");
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  dd::Table *table= nullptr;
  if (!id || thd->dd_client()->acquire_uncached(id->val_int(), &table) || !table ||
      table->indexes()->empty())
    return false;
  for (const dd::Index_element *part : std::as_const(*table).indexes().front()->elements())
    if (const dd::Column &column= part->column();
        column.hidden() == dd::Column::enum_hidden_type::HT_HIDDEN_USER &&
        is_marker({column.comment().data(), column.comment().size()}))
      return true;
  return false;
}

// The third argument is the `options` of the row in question.
longlong is_visible(Item_func *call)
{
  const longlong verdict= showing.original(call);
  const Field *options= verdict && call->arg_count == 3 ? field_of(call->args[2]) : nullptr;
  if (!options)
    return verdict;
  THD *thd= current_thd;
  const TABLE *row= options->table;
  if (is_same(row->s->table_name, text("columns")))
    return !(thd->lex->sql_command == SQLCOM_SHOW_FIELDS && thd->lex->verbose &&
             is_our_column(row) && is_hidden_from(thd));
  return !(is_same(row->s->table_name, text("indexes")) && holds(row, "name", text("PRIMARY")) &&
           is_hidden_from(thd) && has_our_key(thd, row));
}

} // namespace

bool hook_listings()
{
  return showing.install(slot_in(_ZTV30Item_func_is_visible_dd_object, &Item::val_int), is_visible);
}

void unhook_listings() { showing.remove(); }

} // namespace pkg::key
