// The information_schema tables.
//
// The server's own get_all_tables walks the schemas for PK_GUARD_TABLES, so privileges, metadata
// locks and filters on names work as they do for information_schema.TABLES.
#include "mariadb/server/core.h"

#include <sql_acl.h>
#include <sql_i_s.h>
#include <sql_show.h>
#include <tztime.h>

#include "mariadb/server/engines.h"
#include "mariadb/server/definitions.h"
#include "mariadb/server/stock_lookup.h"

const int pkg_view_interface_version= MYSQL_INFORMATION_SCHEMA_INTERFACE_VERSION;

struct pkg_view_result
{
  THD *thd;
  TABLE *table;
};

using namespace pkg;

namespace
{

constexpr size_t MOST_COLUMNS= 16;
constexpr uint TABLE_ROWS_COLUMN= 3;

const pkg_inventory_callbacks *inventory;

// As for SHOW CREATE TABLE, a privilege on some of its columns is not enough.
bool may_see_definition(THD *thd, const char *schema, const char *table)
{
  // GRANT_INFO's constructor leaves its cache of grants unset. The server's own are in a cleared
  // TABLE_LIST.
  TABLE_LIST use;
  use.reset();
  fill_effective_table_privileges(thd, &use.grant, schema, table);
  return (use.grant.privilege & SHOW_CREATE_TABLE_ACLS) != NO_ACL;
}

// One table that cannot be read does not fail the query.
void demote_error(THD *thd)
{
  if (!thd->is_error() || thd->killed || thd->is_fatal_error)
    return;
  const Diagnostics_area *error= thd->get_stmt_da();
  push_warning(thd, Sql_condition::WARN_LEVEL_WARN, error->sql_errno(), error->message());
  thd->clear_error();
}

int fail(THD *thd)
{
  if (!thd->is_error())
    my_error(ER_INTERNAL_ERROR, MYF(0), "pk_guard could not fill its table; see the error log");
  return 1;
}

bool add_table(pkg_view_result &result, TABLE *table, pkg_table_name name)
{
  THD *thd= result.thd;
  pkg_listed_table facts{};
  if (bitmap_is_set(result.table->read_set, TABLE_ROWS_COLUMN))
  {
    // Without HA_STATUS_TIME, InnoDB gives an empty table one row.
    facts.has_rows= !table->file->info(HA_STATUS_VARIABLE | HA_STATUS_TIME | HA_STATUS_NO_LOCK);
    facts.rows= table->file->stats.records;
    demote_error(thd);
  }
  const TABLE_SHARE *share= table->s;
  pkg_ddl_definition *definition= describe(thd, share);
  if (!definition || thd->is_fatal_error)
    return false;
  definition->engine= text(*hton_name(table->file->partition_ht()));
  facts.definition= definition;
  facts.clustered= is_clustered(thd);
  for (Field **field= table->field; *field; field++)
    facts.has_stored_expression|= (*field)->vcol_info && (*field)->stored_in_db();

  facts.name= name;
  facts.lookup= lookup_of(table);
  facts.addressable= engine_of(table) != Engine::OTHER;
  facts.has_period_key= share->period.unique_keys;
  facts.shows_definition= may_see_definition(thd, share->db.str, share->table_name.str);
  return inventory->add_table(&result, &facts);
}

bool is_listed(THD *thd, const TABLE_SHARE *share, pkg_table_name name)
{
  const Scratch_memory memory(thd);
  const pkg_ddl_definition *definition= describe(thd, share);
  return !definition || thd->is_fatal_error || inventory->lists(name, definition);
}

// The server first offers a table's bare definition. If we answer 1, it opens the table and calls
// again, and then 1 means failure. So most tables are never opened.
int visit_table(THD *thd, TABLE_LIST *visited, TABLE *view, bool failed, const LEX_CSTRING *schema,
                const LEX_CSTRING *table_name)
{
  if (failed || visited->view || visited->schema_table)
  {
    demote_error(thd);
    return thd->is_error();
  }
  TABLE *table= visited->table;
  const pkg_table_name name= {text(*schema), text(*table_name)};
  if (!is_listed(thd, table->s, name))
    return 0;
  if (!table->db_stat)
    return 1;
  pkg_view_result result{thd, view};
  return add_table(result, table, name) ? 0 : fail(thd);
}

int fill_indexes(THD *thd, TABLE_LIST *view, COND *)
{
  pkg_view_result result{thd, view->table};
  return inventory->add_indexes(&result) ? 0 : fail(thd);
}

int fill_barriers(THD *thd, TABLE_LIST *view, COND *)
{
  pkg_view_result result{thd, view->table};
  return inventory->add_barriers(&result) ? 0 : fail(thd);
}

int fill_verdicts(THD *thd, TABLE_LIST *view, COND *)
{
  pkg_view_result result{thd, view->table};
  const Security_context &account= *thd->security_ctx;
  const pkg_viewer viewer{text(Lex_cstring_strlen(account.priv_user)),
                          text(Lex_cstring_strlen(account.priv_host)),
                          (account.master_access & PROCESS_ACL) != NO_ACL};
  return inventory->add_verdicts(&result, &viewer) ? 0 : fail(thd);
}

Show::Type type_of(pkg_view_type type)
{
  if (type == PKG_VIEW_TIME)
    return Show::Datetime(0);
  if (type == PKG_VIEW_NUMBER)
    return Show::ULonglong();
  if (type == PKG_VIEW_TEXT)
    return Show::Longtext(MAX_FIELD_VARCHARLENGTH);
  return Show::Name();
}

} // namespace

bool pkg_view_declare(void *plugin, pkg_view view, const pkg_view_column *columns, size_t count,
                      const pkg_inventory_callbacks *callbacks)
{
  // Never freed, since a query can outlast UNINSTALL.
  alignas(ST_FIELD_INFO) static char storage[PKG_VIEW_COUNT]
                                            [(MOST_COLUMNS + 1) * sizeof(ST_FIELD_INFO)];
  if (count > MOST_COLUMNS)
    return false;
  auto *fields= reinterpret_cast<ST_FIELD_INFO *>(storage[view]);
  for (size_t i= 0; i < count; i++)
    ::new (fields + i) Show::Column(columns[i].name, type_of(columns[i].type),
                                    columns[i].nullable ? NULLABLE : NOT_NULL, OPEN_FRM_ONLY);
  ::new (fields + count) Show::CEnd();

  inventory= callbacks;
  auto *table= static_cast<ST_SCHEMA_TABLE *>(plugin);
  table->fields_info= fields;
  table->fill_table= view == PKG_VIEW_INDEXES    ? fill_indexes
                     : view == PKG_VIEW_BARRIERS ? fill_barriers
                                                 : fill_verdicts;
  if (view == PKG_VIEW_TABLES)
  {
    table->fill_table= get_all_tables;
    table->process_table= visit_table;
    table->idx_field1= 0;
    table->idx_field2= 1;
    table->i_s_requested_object= OPTIMIZE_I_S_TABLE | OPEN_TABLE_ONLY;
  }
  return true;
}

bool pkg_view_may_see(pkg_view_result *result, pkg_table_name name)
{
  THD *thd= result->thd;
  TABLE_LIST table;
  table.reset();
  if (!thd->make_lex_string(&table.db, name.schema.data, name.schema.length) ||
      !thd->make_lex_string(&table.table_name, name.table.data, name.table.length))
    return false;
  return may_see_definition(thd, table.db.str, table.table_name.str) ||
         !check_grant(thd, TABLE_ACLS, &table, true, 1, true);
}

bool pkg_view_store(pkg_view_result *result, const pkg_view_cell *cells)
{
  TABLE *table= result->table;
  restore_record(table, s->default_values);
  for (uint i= 0; i < table->s->fields; i++)
  {
    Field *field= table->field[i];
    if (cells[i].is_null || !bitmap_is_set(table->read_set, i))
      continue;
    field->set_notnull();
    if (field->cmp_type() == INT_RESULT)
      field->store(longlong(cells[i].number), true);
    else if (field->cmp_type() == TIME_RESULT)
    {
      MYSQL_TIME time;
      result->thd->variables.time_zone->gmt_sec_to_TIME(&time, my_time_t(cells[i].number));
      field->store_time(&time);
    }
    else
      field->store(cells[i].text.data, cells[i].text.length, system_charset_info);
  }
  return !schema_table_store_record(result->thd, table);
}
