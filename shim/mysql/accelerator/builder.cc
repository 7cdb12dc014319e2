// The session of one of our threads. It opens one table at a time, as a SELECT would, and never
// waits.
#include "mysql/accelerator/reader.h"

#include <mutex>
#include <mysql/psi/mysql_thread.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/dd_schema.h>
#include <sql/dd/types/abstract_table.h>
#include <sql/dd/types/schema.h>
#include <sql/lock.h>
#include <sql/mysqld.h>
#include <sql/mysqld_thd_manager.h>
#include <sql/protocol_classic.h>
#include <sql/sql_base.h>
#include <sql/sql_lex.h>
#include <sql/sql_thd_internal_api.h>
#include <sql/transaction.h>

#include "mysql/accelerator/tracking.h"

#include "common/accelerator/build_session.h"

using namespace pkg;

namespace
{

// Without this, performance_schema would neither list the thread nor count its reads.
void instrument_thread()
{
  static PSI_thread_key key;
  static PSI_thread_info info= {&key, "build", "pkg_build", PSI_FLAG_NO_SEQNUM, 0, PSI_DOCUMENT_ME};
  static std::once_flag registered;
  std::call_once(registered, [] { PSI_THREAD_CALL(register_thread)("pk_guard", &info, 1); });
  PSI_thread *thread= PSI_THREAD_CALL(new_thread)(key, 0, nullptr, 0);
  PSI_THREAD_CALL(set_thread_os_id)(thread);
  PSI_THREAD_CALL(set_thread)(thread);
}

void end_thread()
{
  PSI_THREAD_CALL(delete_current_thread)();
  my_thread_end();
}

THD *create_session(const char *activity)
{
  THD *thd= create_internal_thd();
  // The process list reads this part, which a new session leaves uninitialised.
  thd->get_protocol_classic()->wipe_net();
  thd->set_new_thread_id();
  PSI_THREAD_CALL(set_thread_id)(thd->get_psi(), thd->thread_id());
  never_wait_or_log(thd);
  thd->set_proc_info(activity);
  Global_THD_manager::get_instance()->add_thd(thd);
  return thd;
}

void fetch_names(THD *thd, const dd::String_type &name, std::vector<dd::String_type> &names)
{
  dd::cache::Dictionary_client *dictionary= thd->dd_client();
  dd::Schema_MDL_locker lock(thd);
  const dd::cache::Dictionary_client::Auto_releaser releaser(dictionary);
  const dd::Schema *schema= nullptr;
  if (name.empty()
          ? dictionary->fetch_global_component_names<dd::Schema>(&names)
          : lock.ensure_locked(name.c_str()) || dictionary->acquire(name, &schema) || !schema ||
                dictionary->fetch_schema_table_names_by_engine(schema, "InnoDB", &names))
    names.clear();
}

} // namespace

pkg_builder *pkg_builder_start(pkg_duty duty)
{
  if (connection_events_loop_aborted() || my_thread_init())
    return nullptr;
  instrument_thread();
  std::unique_ptr<pkg_builder> builder;
  try
  {
    builder.reset(new pkg_builder{DUTIES[duty]});
    builder->thd= create_session(builder->activity);
  }
  catch (const std::bad_alloc &)
  {
    end_thread();
    return nullptr;
  }
  // From here on a shutdown waits for this session. One that began before may not.
  if (!connection_events_loop_aborted())
    return builder.release();
  pkg_builder_end(builder.release());
  return nullptr;
}

void pkg_builder_end(pkg_builder *builder)
{
  THD *thd= builder->thd;
  thd->release_resources();
  Global_THD_manager::get_instance()->remove_thd(thd);
  PSI_THREAD_CALL(set_thread_THD)(thd->get_psi(), nullptr);
  thd->set_psi(nullptr);
  delete thd;
  delete builder;
  end_thread();
}

bool pkg_builder_is_killed(const pkg_builder *builder)
{
  return builder->thd->killed || connection_events_loop_aborted();
}

pkg_opened_table pkg_builder_open(pkg_builder *builder, pkg_table_name name, pkg_purpose purpose)
try
{
  THD *thd= builder->thd;
  thd->set_query_id(next_query_id());
  const char *schema= thd->strmake(name.schema.data, name.schema.length);
  const char *table_name= thd->strmake(name.table.data, name.table.length);
  Table_ref *use=
      schema && table_name ? new (thd->mem_root) Table_ref(schema, table_name, TL_READ) : nullptr;
  if (lex_start(thd) || !use)
    return {};
  // For any other command, InnoDB would take shared locks.
  thd->lex->sql_command= SQLCOM_SELECT;
  thd->tx_isolation= purpose == PKG_TO_SCAN_COMMITTED ? ISO_READ_COMMITTED : ISO_READ_UNCOMMITTED;

  use->required_type= dd::enum_table_type::BASE_TABLE;
  Open_table_context context(thd, MYSQL_OPEN_FAIL_ON_MDL_CONFLICT);
  if (open_table(thd, use, &context))
    return not_opened(why_not_open(thd));
  TABLE *table= use->table;
  const bool scans= purpose != PKG_TO_FETCH;
  const Engine engine= !table  ? Engine::OTHER
                       : scans ? engine_of(table)
                               : recognized_class_of(table);
  if (engine == Engine::OTHER || engine == Engine::MYISAM)
    return not_opened(PKG_OPEN_NO_SUCH_TABLE);
  if (!(thd->lock= mysql_lock_tables(thd, &table, 1, 0)) ||
      !is_transaction_recognized(table->file, thd) || (scans && !track_writes(engine, table->file)))
    return {};

  thd->set_proc_info(builder->activity);
  return builder->begin_reading(table, engine);
}
catch (const std::bad_alloc &)
{
  return {};
}

void pkg_builder_close(pkg_builder *builder)
{
  THD *thd= builder->thd;
  builder->close_table();
  thd->mdl_context.release_transactional_locks();
  thd->lex->destroy();
  thd->free_items();
  lex_end(thd->lex);
  thd->get_stmt_da()->reset_condition_info(thd);
  thd->mem_root->ClearForReuse();
  thd->set_proc_info(builder->activity);
}

void pkg_builder_list(pkg_builder *builder, pkg_text schema, void (*add)(void *, pkg_text),
                      void *list)
{
  try
  {
    std::vector<dd::String_type> names;
    if (!lex_start(builder->thd))
      fetch_names(builder->thd, {schema.data, schema.length}, names);
    for (const dd::String_type &name : names)
      add(list, {name.data(), name.size()});
  }
  catch (const std::bad_alloc &)
  {
  }
  pkg_builder_close(builder);
}
