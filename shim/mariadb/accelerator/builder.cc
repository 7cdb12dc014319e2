// The session of one of our threads. It opens one table at a time, as a SELECT would, and never
// waits.
#include "mariadb/accelerator/reader.h"

#include <lock.h>
#include <mutex>
#include <my_dir.h>
#include <sql_base.h>
#include <sql_table.h>
#include <transaction.h>

#include "mariadb/server/innodb.h"
#include "mariadb/accelerator/tracking.h"

#include "common/accelerator/build_session.h"

using namespace pkg;

namespace
{

// Without this, performance_schema would not count the thread's reads.
void instrument([[maybe_unused]] THD *thd)
{
#ifdef HAVE_PSI_THREAD_INTERFACE
  static PSI_thread_key key;
  static PSI_thread_info info= {&key, "build", 0};
  static std::once_flag registered;
  std::call_once(registered, [] { PSI_server->register_thread("pk_guard", &info, 1); });
  PSI_thread *thread= PSI_server->new_thread(key, thd, thd->thread_id);
  PSI_server->set_thread_os_id(thread);
  PSI_server->set_thread(thread);
  thd->set_psi(thread);
#endif
}

void set_up(THD *thd, const char *activity)
{
  thd->store_globals();
  instrument(thd);
  thd->system_thread= SYSTEM_THREAD_GENERIC;
  thd->security_ctx->skip_grants();
  never_wait_or_log(thd);
#ifdef WITH_WSREP
  thd->variables.wsrep_on= false;
#endif
  thd->proc_info= activity;
  server_threads.insert(thd);
}

// Opening a table of another engine could read files that are being swapped, or call another host.
bool has_other_engine(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &name)
{
  handlerton *engine= nullptr;
  return compat::table_exists(thd, schema, name, &engine) && engine != partition_hton &&
         (!engine || engine == view_pseudo_hton || engine->db_type != DB_TYPE_INNODB);
}

} // namespace

pkg_builder *pkg_builder_start(pkg_duty duty)
{
  if (abort_loop || my_thread_init())
    return nullptr;
  auto *builder= new (std::nothrow) pkg_builder{DUTIES[duty]};
  try
  {
    if (builder)
      builder->thd= new THD(next_thread_id());
  }
  catch (const std::bad_alloc &)
  {
  }
  if (!builder || !builder->thd)
  {
    delete builder;
    my_thread_end();
    return nullptr;
  }
  set_up(builder->thd, builder->activity);
  // From here on a shutdown waits for this session. One that began before may not.
  if (!abort_loop)
    return builder;
  pkg_builder_end(builder);
  return nullptr;
}

void pkg_builder_end(pkg_builder *builder)
{
  THD *thd= builder->thd;
  thd->cleanup();
  thd->add_status_to_global();
  server_threads.erase(thd);
  delete thd;
  delete builder;
  my_thread_end();
}

bool pkg_builder_is_killed(const pkg_builder *builder)
{
  return builder->thd->killed || abort_loop;
}

pkg_opened_table pkg_builder_open(pkg_builder *builder, pkg_table_name name, pkg_purpose purpose)
{
  THD *thd= builder->thd;
  thd->set_query_id(next_query_id());
  lex_start(thd);
  // For any other command, InnoDB would take shared locks.
  thd->lex->sql_command= SQLCOM_SELECT;
  thd->tx_isolation= purpose == PKG_TO_SCAN_COMMITTED ? ISO_READ_COMMITTED : ISO_READ_UNCOMMITTED;

  LEX_CSTRING schema, table_name;
  void *memory= alloc_root(thd->mem_root, sizeof(TABLE_LIST));
  if (!memory || !thd->make_lex_string(&schema, name.schema.data, name.schema.length) ||
      !thd->make_lex_string(&table_name, name.table.data, name.table.length))
    return {};
  if (has_other_engine(thd, schema, table_name))
    return not_opened(PKG_OPEN_NO_SUCH_TABLE);
  TABLE_LIST *use= ::new (memory) TABLE_LIST;
  use->init_one_table(&schema, &table_name, nullptr, TL_READ);
  use->i_s_requested_object= OPEN_TABLE_ONLY;
  Open_table_context context(thd, MYSQL_OPEN_FAIL_ON_MDL_CONFLICT | MYSQL_OPEN_IGNORE_REPAIR);
  if (open_table(thd, use, &context))
    return not_opened(why_not_open(thd));
  TABLE *table= use->table;
  const bool scans= purpose != PKG_TO_FETCH;
  if (!table || (scans ? engine_of(table) : class_of(table)) != Engine::INNODB)
  {
    if (table)
      table->mark_table_for_reopen();
    return not_opened(PKG_OPEN_NO_SUCH_TABLE);
  }
  const Partitions partitions(table);
  if (!(thd->lock= mysql_lock_tables(thd, &table, 1, 0)) ||
      !innodb::is_recognized(partitions[0], thd) ||
      (scans && !track_writes(Engine::INNODB, partitions[0])))
    return {};
  for (uint number= 0; scans && number < partitions.count(); number++)
    if (innodb::may_hide_rows(partitions[number]))
      return not_opened(PKG_OPEN_BUSY);

  thd->proc_info= builder->activity;
  return builder->begin_reading(table, Engine::INNODB);
}

void pkg_builder_close(pkg_builder *builder)
{
  THD *thd= builder->thd;
  builder->close_table();
  thd->release_transactional_locks();
  thd->free_items();
  lex_end(thd->lex);
  thd->get_stmt_da()->clear_warning_info(thd->query_id);
  free_root(thd->mem_root, MYF(MY_KEEP_PREALLOC));
  thd->proc_info= builder->activity;
}

void pkg_builder_list(pkg_builder *, pkg_text schema, void (*add)(void *, pkg_text), void *list)
{
  char name[FN_REFLEN], path[FN_REFLEN]= ".";
  strmake(name, schema.data, std::min(schema.length, size_t(NAME_LEN)));
  if (schema.length)
    build_table_filename(path, sizeof path - 1, name, "", "", 0);
  MY_DIR *directory= my_dir(path, MYF(schema.length ? 0 : MY_WANT_STAT));
  for (size_t number= 0; directory && number < directory->number_of_files; number++)
  {
    const FILEINFO &file= directory->dir_entry[number];
    char *extension= fn_ext(file.name);
    if (schema.length ? strcmp(extension, reg_ext)
                      : *extension || !MY_S_ISDIR(file.mystat->st_mode))
      continue;
    *extension= 0;
    if (file.name[0] != '#')
      add(list, {name, filename_to_tablename(file.name, name, sizeof name, true)});
  }
  my_dirend(directory);
}
