// The session of a build thread. It opens one table at a time, as a SELECT would, and never waits.
#include "mariadb/accelerator/reader.h"

#include <lock.h>
#include <mutex>
#include <sql_base.h>
#include <transaction.h>

using namespace pkg;

struct pkg_builder
{
  THD *thd;
  Cursor cursor{};
  pkg_reader reader{nullptr, cursor};
};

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

void set_up(THD *thd)
{
  thd->store_globals();
  instrument(thd);
  thd->system_thread= SYSTEM_THREAD_GENERIC;
  thd->security_ctx->skip_grants();
  // KILL does not find a daemon.
  thd->set_command(COM_CONNECT);
  thd->set_time();
  thd->variables.lock_wait_timeout= 0;
  thd->variables.option_bits&= ~(OPTION_NOT_AUTOCOMMIT | OPTION_BIN_LOG);
#ifdef WITH_WSREP
  thd->variables.wsrep_on= false;
#endif
  thd->proc_info= INDEXING;
  server_threads.insert(thd);
}

bool would_have_waited(const THD *thd)
{
  const uint error= thd->is_error() ? thd->get_stmt_da()->sql_errno() : 0;
  return !error || error == ER_WARN_I_S_SKIPPED_TABLE || error == ER_LOCK_WAIT_TIMEOUT ||
         error == ER_LOCK_DEADLOCK;
}

} // namespace

pkg_builder *pkg_builder_start()
{
  if (abort_loop || my_thread_init())
    return nullptr;
  auto *builder= new (std::nothrow) pkg_builder{nullptr};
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
  set_up(builder->thd);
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

pkg_opened_table pkg_builder_open(pkg_builder *builder, pkg_table_name name, uint64_t id,
                                  bool committed_only)
{
  THD *thd= builder->thd;
  thd->set_query_id(next_query_id());
  lex_start(thd);
  // For any other command, InnoDB would take shared locks.
  thd->lex->sql_command= SQLCOM_SELECT;
  thd->tx_isolation= committed_only ? ISO_READ_COMMITTED : ISO_READ_UNCOMMITTED;

  LEX_CSTRING schema, table_name;
  void *memory= alloc_root(thd->mem_root, sizeof(TABLE_LIST));
  if (!memory || !thd->make_lex_string(&schema, name.schema.data, name.schema.length) ||
      !thd->make_lex_string(&table_name, name.table.data, name.table.length))
    return {};
  TABLE_LIST *use= ::new (memory) TABLE_LIST;
  use->init_one_table(&schema, &table_name, nullptr, TL_READ);
  use->i_s_requested_object= OPEN_TABLE_ONLY;
  Open_table_context context(thd, MYSQL_OPEN_FAIL_ON_MDL_CONFLICT | MYSQL_OPEN_IGNORE_REPAIR);
  if (open_table(thd, use, &context))
    return {nullptr, nullptr, 0, would_have_waited(thd)};
  TABLE *table= use->table;
  if (!table || table->s->table_map_id != id || !(thd->lock= mysql_lock_tables(thd, &table, 1, 0)))
    return {};

  table->use_all_columns();
  builder->cursor.engine= Engine::INNODB;
  builder->reader.table= table;
  return {&builder->reader, table->record[0], table->s->reclength, false};
}

void pkg_builder_close(pkg_builder *builder)
{
  THD *thd= builder->thd;
  builder->cursor.close();
  if (builder->reader.table)
    builder->reader.count_reads(false);
  builder->reader.table= nullptr;
  thd->clear_error();
  trans_commit_stmt(thd);
  close_thread_tables(thd);
  thd->release_transactional_locks();
  lex_end(thd->lex);
  thd->get_stmt_da()->clear_warning_info(thd->query_id);
  free_root(thd->mem_root, MYF(MY_KEEP_PREALLOC));
  thd->proc_info= INDEXING;
}
