// What Rust asks about the replica's tables while a channel is at the gate.
#include "mysql/barrier/statement.h"

#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/impl/sdi.h>
#include <sql/dd/types/schema.h>
#include <sql/dd/types/table.h>
#include <sql/sql_base.h>
#include <sql/sql_trigger.h>
#include <sql/transaction.h>

using namespace pkg;
using namespace pkg::barrier;

// True on error.
static bool find_trigger(THD *thd, pkg_table_name name, Table_ref **table)
{
  const LEX_CSTRING schema{terminated(thd, name.schema), name.schema.length};
  const LEX_STRING trigger{const_cast<char *>(terminated(thd, name.table)), name.table.length};
  return !schema.str || !trigger.str || get_table_for_trigger(thd, schema, trigger, true, table);
}

// The whole entry of the dictionary, which has the engine's ids of the table and its partitions.
bool pkg_barrier_identify(pkg_session *session, pkg_table_name name, pkg_barrier_aspect aspect,
                          pkg_barrier_identity *identity)
try
{
  THD *thd= thd_of(session);
  const dd::String_type schema(name.schema.data, name.schema.length);
  const dd::String_type table_name(name.table.data, name.table.length);
  const Silence silence(thd, true);
  if (aspect == PKG_TRIGGER)
  {
    Table_ref *table= nullptr;
    const bool has_failed= find_trigger(thd, name, &table);
    *identity= {table != nullptr, table != nullptr};
    return !has_failed;
  }
  // The entry is written out under a lock on its tablespace too.
  const MDL_savepoint unlocked= thd->mdl_context.mdl_savepoint();
  const auto unlock= create_scope_guard([&] { thd->mdl_context.rollback_to_savepoint(unlocked); });
  MDL_request lock;
  MDL_REQUEST_INIT(&lock, table_name.empty() ? MDL_key::SCHEMA : MDL_key::TABLE, schema.c_str(),
                   table_name.c_str(),
                   table_name.empty() ? MDL_INTENTION_EXCLUSIVE : MDL_SHARED_HIGH_PRIO,
                   MDL_TRANSACTION);
  if (thd->mdl_context.try_acquire_lock(&lock) || !lock.ticket)
    return false;
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  const dd::Schema *found= nullptr;
  const dd::Table *table= nullptr;
  if (table_name.empty() ? thd->dd_client()->acquire(schema, &found)
                         : thd->dd_client()->acquire(schema, table_name, &table))
    return false;
  const dd::Sdi_type entry= table ? dd::serialize(thd, *table, schema) : "";
  *identity= {found ? found->id() : pkg::barrier::hash({entry.data(), entry.size()}),
              found || table};
  return true;
}
catch (const std::bad_alloc &)
{
  return false;
}

// The coordinator is in no transaction.
bool pkg_barrier_is_empty(pkg_session *session, pkg_table_name name)
{
  THD *thd= thd_of(session);
  const char *schema= terminated(thd, name.schema);
  const char *table_name= terminated(thd, name.table);
  if (!schema || !table_name)
    return false;
  const Silence silence(thd, true);
  Table_ref wanted(schema, table_name, TL_READ);
  int error= 0;
  if (TABLE *table= open_ltable(thd, &wanted, TL_READ, 0))
  {
    if (!table->file->ha_rnd_init(true))
    {
      error= table->file->ha_rnd_next(table->record[0]);
      table->file->ha_rnd_end();
    }
  }
  trans_rollback_stmt(thd);
  trans_rollback(thd);
  close_thread_tables(thd);
  thd->mdl_context.release_transactional_locks();
  return error == HA_ERR_END_OF_FILE;
}

// A worker gives a session's temporary tables back to the coordinator after each statement.
bool pkg_barrier_is_temporary(pkg_session *session, pkg_table_name name)
{
  THD *thd= thd_of(session);
  const char *schema= terminated(thd, name.schema), *table= terminated(thd, name.table);
  return schema && table && find_temporary_table(thd, schema, table);
}

pkg_table_name pkg_barrier_table_of_trigger(pkg_session *session, pkg_table_name trigger)
try
{
  THD *thd= thd_of(session);
  const Silence silence(thd, true);
  Table_ref *table= nullptr;
  if (find_trigger(thd, trigger, &table) || !table)
    return {};
  return {text(table->db), text(table->table_name)};
}
catch (const std::bad_alloc &)
{
  return {};
}
