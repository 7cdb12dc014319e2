// The information_schema tables.
#include "mysql/server/core.h"

#include <sql/auth/auth_acls.h>
#include <sql/auth/auth_common.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/dd_schema.h>
#include <sql/dd/types/schema.h>
#include <sql/item_cmpfunc.h>
#include <sql/sql_base.h>
#include <sql/sql_show.h>
#include <sql/tztime.h>

#include "mysql/server/hooks.h"
#include "mysql/server/engines.h"
#include "mysql/server/definitions.h"
#include "mysql/server/stock_lookup.h"

const int pkg_view_interface_version= MYSQL_INFORMATION_SCHEMA_INTERFACE_VERSION;

struct pkg_view_result
{
  THD *thd;
  TABLE *table;
};

using namespace pkg;

namespace
{

constexpr size_t MOST_VIEW_COLUMNS= 16;

const pkg_inventory_callbacks *inventory;

// As for SHOW CREATE TABLE, a privilege on some of its columns is not enough.
bool may_see_definition(THD *thd, const char *schema, const char *table)
{
  GRANT_INFO held;
  fill_effective_table_privileges(thd, &held, schema, table);
  return held.privilege & TABLE_OP_ACLS;
}

bool may_see(THD *thd, const char *schema, const char *name)
{
  Table_ref table(schema, name, TL_IGNORE);
  return may_see_definition(thd, schema, name) ||
         !check_grant(thd, TABLE_OP_ACLS, &table, true, 1, true);
}

bool add_open_table(pkg_view_result &result, TABLE *table)
{
  THD *thd= result.thd;
  const TABLE_SHARE *share= table->s;
  pkg_listed_table facts{};
  facts.name= name_of(share);
  facts.definition= describe(thd, share);
  facts.lookup= lookup_of(table);
  // A MERGE table has not been given its children, and a FEDERATED one would ask another host.
  const legacy_db_type engine= table->file->ht->db_type;
  if (engine != DB_TYPE_MRG_MYISAM && engine != DB_TYPE_FEDERATED_DB)
  {
    const Silence silence(thd, true);
    // Without HA_STATUS_TIME, InnoDB gives an empty table one row.
    facts.has_rows= !table->file->info(HA_STATUS_VARIABLE | HA_STATUS_TIME | HA_STATUS_NO_LOCK);
  }
  facts.rows= table->file->stats.records;
  facts.addressable= engine_of(table) != Engine::OTHER;
  facts.shows_definition= may_see_definition(thd, share->db.str, share->table_name.str);
  return !thd->is_error() && inventory->add_table(&result, &facts);
}

// Most tables have a key, and are never opened. One that cannot be opened is a warning.
bool visit_table(pkg_view_result &result, const char *schema, const char *name)
{
  THD *thd= result.thd;
  Open_tables_backup outer_tables;
  thd->reset_n_backup_open_tables_state(&outer_tables, 0);
  Table_ref table(schema, name, TL_READ, MDL_SHARED_HIGH_PRIO);
  MDL_request lock(table.mdl_request);
  bool is_done= !thd->mdl_context.acquire_lock(&lock, thd->variables.lock_wait_timeout);
  const pkg_ddl_definition *stored= is_done ? describe_stored(thd, schema, name) : nullptr;
  if (stored && !thd->is_error() && inventory->lists({text(schema), text(name)}, stored))
  {
    Open_table_context context(thd, MYSQL_OPEN_IGNORE_FLUSH | MYSQL_OPEN_HAS_MDL_LOCK);
    const bool is_open= [&] { return Silence(thd, true), !open_table(thd, &table, &context); }();
    if (is_open && table.table)
      is_done= add_open_table(result, table.table);
    else
      push_warning_printf(thd, Sql_condition::SL_WARNING, ER_CANT_OPEN_FILE,
                          "pk_guard leaves out %s.%s, which cannot be opened", schema, name);
  }
  close_thread_tables(thd);
  thd->restore_backup_open_tables_state(&outer_tables);
  return is_done && !thd->killed;
}

// Whether the condition has a term `TABLE_SCHEMA = constant` that is false for the view's record.
bool rules_out_schema(Item *condition, const TABLE *view)
{
  if (!condition)
    return false;
  if (condition->type() == Item::COND_ITEM)
  {
    auto *terms= static_cast<Item_cond *>(condition);
    for (Item &term : *terms->argument_list())
      if (terms->functype() == Item_func::COND_AND_FUNC && rules_out_schema(&term, view))
        return true;
    return false;
  }
  if (condition->type() != Item::FUNC_ITEM ||
      static_cast<Item_func *>(condition)->functype() != Item_func::EQ_FUNC)
    return false;
  Item **sides= static_cast<Item_func *>(condition)->arguments();
  return sides[0]->type() == Item::FIELD_ITEM && sides[1]->const_for_execution() &&
         static_cast<Item_field *>(sides[0])->field == view->field[0] && !condition->val_bool();
}

bool list_tables(THD *thd, const dd::String_type &name, std::vector<dd::String_type> &tables)
{
  dd::Schema_MDL_locker lock(thd);
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  const dd::Schema *schema= nullptr;
  return !lock.ensure_locked(name.c_str()) && !thd->dd_client()->acquire(name, &schema) &&
         !(schema && thd->dd_client()->fetch_schema_table_names_not_hidden_by_se(schema, &tables));
}

bool add_tables(pkg_view_result &result, Item *condition)
{
  THD *thd= result.thd;
  std::vector<dd::String_type> schemas;
  if (thd->dd_client()->fetch_global_component_names<dd::Schema>(&schemas))
    return false;
  for (const dd::String_type &schema : schemas)
  {
    result.table->field[0]->store(schema.data(), schema.size(), system_charset_info);
    if (is_infoschema_db(schema.c_str()) || is_perfschema_db(schema.c_str()) ||
        rules_out_schema(condition, result.table))
      continue;
    std::vector<dd::String_type> tables;
    if (!list_tables(thd, schema, tables))
      return false;
    for (const dd::String_type &table : tables)
      if (may_see(thd, schema.c_str(), table.c_str()) &&
          !visit_table(result, schema.c_str(), table.c_str()))
        return false;
  }
  return true;
}

bool add_rows(pkg_view view, pkg_view_result &result, Item *condition)
{
  if (view == PKG_VIEW_TABLES)
    return add_tables(result, condition);
  if (view == PKG_VIEW_INDEXES)
    return inventory->add_indexes(&result);
  if (view == PKG_VIEW_BARRIERS)
    return inventory->add_barriers(&result);
  Security_context *account= result.thd->security_context();
  const pkg_viewer viewer{text(account->priv_user()), text(account->priv_host()),
                          account->check_access(PROCESS_ACL)};
  return inventory->add_verdicts(&result, &viewer);
}

template <pkg_view view> int fill_view(THD *thd, Table_ref *table, Item *condition)
try
{
  pkg_view_result result{thd, table->table};
  if (add_rows(view, result, condition))
    return 0;
  if (thd->killed)
    thd->send_kill_message();
  else if (!thd->is_error())
    my_error(ER_INTERNAL_ERROR, MYF(0), "pk_guard could not fill its table; see the error log");
  return 1;
}
catch (const std::bad_alloc &)
{
  my_error(ER_OUT_OF_RESOURCES, MYF(0));
  return 1;
}

constexpr std::array FILLERS{fill_view<PKG_VIEW_TABLES>, fill_view<PKG_VIEW_INDEXES>,
                             fill_view<PKG_VIEW_VERDICTS>, fill_view<PKG_VIEW_BARRIERS>};

ST_FIELD_INFO field_of(const pkg_view_column &column)
{
  ST_FIELD_INFO field{};
  field.field_name= column.name;
  field.field_flags= column.nullable ? MY_I_S_MAYBE_NULL : 0;
  switch (column.type)
  {
  case PKG_VIEW_NUMBER:
    field.field_type= MYSQL_TYPE_LONGLONG;
    field.field_length= MY_INT64_NUM_DECIMAL_DIGITS;
    field.field_flags|= MY_I_S_UNSIGNED;
    break;
  case PKG_VIEW_TIME:
    field.field_type= MYSQL_TYPE_DATETIME;
    break;
  default:
    field.field_type= MYSQL_TYPE_STRING;
    field.field_length= column.type == PKG_VIEW_TEXT ? MAX_FIELD_VARCHARLENGTH : NAME_CHAR_LEN;
  }
  return field;
}

// A query takes no lock on a table's plugin, and would go on using the description that UNINSTALL
// frees. So ours are never freed, and this hook is never removed.
int end_view(st_plugin_int *plugin)
{
  const auto *table= static_cast<const ST_SCHEMA_TABLE *>(plugin->data);
  const bool is_ours= table && std::count(FILLERS.begin(), FILLERS.end(), table->fill_table);
  return is_ours ? 0 : hooks::end_view.pass(INVENTORY, plugin);
}

} // namespace

bool pkg_view_declare(void *plugin, pkg_view view, const pkg_view_column *columns, size_t count,
                      const pkg_inventory_callbacks *callbacks)
{
  // Never freed, since a query can outlast UNINSTALL.
  static ST_FIELD_INFO fields[PKG_VIEW_COUNT][MOST_VIEW_COLUMNS + 1];
  open_part(INVENTORY);
  if (count > MOST_VIEW_COLUMNS || !hooks::end_view.subscribe(INVENTORY, end_view))
    return false;
  std::transform(columns, columns + count, fields[view], field_of);
  inventory= callbacks;
  auto *table= static_cast<ST_SCHEMA_TABLE *>(plugin);
  table->fields_info= fields[view];
  table->fill_table= FILLERS[view];
  return true;
}

bool pkg_view_may_see(pkg_view_result *result, pkg_table_name name)
{
  const auto keep= [result](pkg_text text) { return result->thd->strmake(text.data, text.length); };
  const char *schema= keep(name.schema), *table= keep(name.table);
  return schema && table && may_see(result->thd, schema, table);
}

bool pkg_view_store(pkg_view_result *result, const pkg_view_cell *cells)
{
  TABLE *table= result->table;
  restore_record(table, s->default_values);
  for (Field *field : Span(table->field, table->s->fields))
  {
    const pkg_view_cell &cell= *cells++;
    if (cell.is_null)
      continue;
    field->set_notnull();
    if (field->result_type() == INT_RESULT)
      field->store(longlong(cell.number), true);
    else if (field->type() == MYSQL_TYPE_DATETIME)
    {
      MYSQL_TIME time;
      result->thd->time_zone()->gmt_sec_to_TIME(&time, my_time_t(cell.number));
      field->store_time(&time);
    }
    else
      field->store(cell.text.data, cell.text.length, system_charset_info);
  }
  return !schema_table_store_record(result->thd, table);
}
