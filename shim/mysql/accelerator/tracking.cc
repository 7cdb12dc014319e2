#include "mysql/accelerator/tracking.h"

#include <sql/create_field.h>
#include <sql/current_thd.h>
#include <sql/sql_alter.h>
#include <sql/sql_lex.h>
#include <sql/sql_table.h>

#include "common/ddl_hooks.h"
#include "common/engine_hooks.h"

namespace pkg
{
namespace
{

// A temporary table's definition has the id of a query, which may equal that of a base table's.
bool is_lasting(const handler *file)
{
  return file->table && file->table_share->tmp_table == NO_TMP_TABLE;
}

template <Engine engine> uint64_t current_store(handler *file)
{
  return store_of(engine, file, last_partition(engine, file));
}

template <Engine engine> bool is_watched(handler *file)
{
  return is_lasting(file) && accelerator->watches(current_store<engine>(file));
}

template <Engine engine> void report_unknown_change(handler *file)
{
  if (!is_lasting(file))
    return;
  for (uint number= 0; number < partition_count(engine, file); number++)
    if (const uint64_t store= store_of(engine, file, number); accelerator->watches(store))
      accelerator->rows_moved(store);
  if (engine != Engine::MYISAM)
    report_redefinition(file);
}

struct Side
{
  const uchar *record;
  Location at;

  pkg_row row() const { return {record, position_of(at.partition, at.place)}; }
};

template <Engine engine> void report(handler *file, Side old_row, Side new_row)
{
  if (!fits(old_row.at.place) || !fits(new_row.at.place))
    return report_unknown_change<engine>(file);
  TABLE *table= file->table;
  const pkg_change change= {open_table_of(table), transaction_of(table->in_use),
                            table->s->reclength, old_row.row(), new_row.row()};
  accelerator->row_changed(&change);
}

// The hooks in one handler class.
template <Engine engine> struct Writes
{
  static inline Hook<int(handler *, uchar *)> write_hook;
  static inline Hook<int(handler *, const uchar *, uchar *)> update_hook;
  static inline Hook<int(handler *, const uchar *)> delete_hook;
  static inline Hook<int(handler *, THD *, int)> lock_hook;
  static inline Hook<int(handler *)> close_hook;
  static inline Hook<int(handler *, uint)> enable_hook;

  // A write to a table that is not ours. An InnoDB table may become ours while it runs.
  static int unwatched(handler *file, int error)
  {
    if (engine != Engine::MYISAM && !error && is_watched<engine>(file))
      accelerator->write_missed(current_store<engine>(file));
    return error;
  }

  static bool needs_report(handler *file, int error)
  {
    // InnoDB undoes a failed write. MyISAM may leave half of one.
    if (engine == Engine::MYISAM && error && error != HA_ERR_FOUND_DUPP_KEY)
      report_unknown_change<engine>(file);
    return !error;
  }

  // Which partition gets the row is known only afterwards.
  static int write_row(handler *file, uchar *record)
  {
    if (engine == Engine::MYISAM && !is_watched<engine>(file))
      return write_hook.original(file, record);
    const Insertion insertion(engine, file);
    const int error= write_hook.original(file, record);
    if (needs_report(file, error) && is_watched<engine>(file))
      report<engine>(file, {}, {record, insertion.location(record)});
    return error;
  }

  // The row may move to a partition that is watched.
  static int update_unwatched(handler *file, const uchar *old_record, uchar *new_record)
  {
    const uint partition= last_partition(engine, file);
    const int error= update_hook.original(file, old_record, new_record);
    if (last_partition(engine, file) == partition)
      return unwatched(file, error);
    if (!error && is_watched<engine>(file))
      report<engine>(file, {}, {new_record, Insertion(engine, file).location(new_record)});
    return error;
  }

  // A write may make the handler lose its place, so that is asked for first.
  static int update_row(handler *file, const uchar *old_record, uchar *new_record)
  {
    if (!is_watched<engine>(file))
      return update_unwatched(file, old_record, new_record);
    const Location old= current_location(engine, file, old_record);
    const int error= update_hook.original(file, old_record, new_record);
    if (needs_report(file, error))
      report<engine>(file, {old_record, old},
                     {new_record, updated_location(engine, file, old, old_record, new_record)});
    return error;
  }

  static int delete_row(handler *file, const uchar *record)
  {
    if (!is_watched<engine>(file))
      return unwatched(file, delete_hook.original(file, record));
    const Location old= current_location(engine, file, record);
    const int error= delete_hook.original(file, record);
    if (needs_report(file, error))
      report<engine>(file, {record, old}, {});
    return error;
  }

  // A MERGE table writes behind the handler's back, but locks the table first.
  static int external_lock(handler *file, THD *thd, int type)
  {
    const bool is_write= type == F_WRLCK || (type == F_UNLCK && file->m_lock_type == F_WRLCK);
    if (is_write && is_watched<engine>(file))
    {
      // Under LOCK TABLES, `use` may be gone, and statements take no lock that we would see.
      const Table_ref *use= file->table->pos_in_table_list;
      if (file->table->pos_in_locked_tables || !use || use->parent_l)
        report_unknown_change<engine>(file);
    }
    return lock_hook.original(file, thd, type);
  }

  // It is a repair, unless there is nothing to enable, as after every insert.
  static int enable_indexes(handler *file, uint mode)
  {
    const bool repairs= file->indexes_are_disabled();
    const int error= enable_hook.original(file, mode);
    if (repairs)
      report_unknown_change<engine>(file);
    return error;
  }

  // DDL and FLUSH mark the definition as outdated, then close its handlers.
  static int close(handler *file)
  {
    if (is_lasting(file) && file->table_share->has_old_version())
      engine == Engine::MYISAM ? report_unknown_change<engine>(file) : report_redefinition(file);
    return close_hook.original(file);
  }

  template <typename Action> static bool for_each_hook(Action act)
  {
    return act(write_hook, slot_of(&handler::write_row), write_row) &&
           act(update_hook, slot_of(&handler::update_row), update_row) &&
           act(delete_hook, slot_of(&handler::delete_row), delete_row) &&
           act(close_hook, slot_of(&handler::close), close) && for_each_ddl_hook(act);
  }

  template <typename Action> static bool for_each_ddl_hook(Action act)
  {
    constexpr auto report= report_unknown_change<engine>;
    if constexpr (engine != Engine::MYISAM)
      return Ddl_hooks<engine>::for_each(act) &&
             for_each_rearrangement<engine, report, &handler::discard_or_import_tablespace>(act);
    else
      return act(lock_hook, slot_of(&handler::external_lock), external_lock) &&
             act(enable_hook, slot_of(&handler::enable_indexes), enable_indexes) &&
             for_each_rearrangement<engine, report, &handler::delete_all_rows, &handler::truncate,
                                    &handler::repair, &handler::optimize,
                                    &handler::check_and_repair>(act);
  }
};

struct EngineHooks
{
  template <typename Action> static bool for_each(Engine engine, Action act)
  {
    return engine == Engine::INNODB   ? Writes<Engine::INNODB>::for_each_hook(act)
           : engine == Engine::MYISAM ? Writes<Engine::MYISAM>::for_each_hook(act)
                                      : Writes<Engine::PARTITIONED_INNODB>::for_each_hook(act);
  }
};

HookedClasses<Engine, EngineHooks> hooked;

} // namespace

bool drops_or_renames_columns(const Alter_inplace_info *change)
{
  return change->handler_flags &
         (Alter_inplace_info::DROP_STORED_COLUMN | Alter_inplace_info::ALTER_COLUMN_NAME);
}

bool adds_foreign_key(const Alter_inplace_info *change)
{
  return change->handler_flags & Alter_inplace_info::ADD_FOREIGN_KEY;
}

void allow_tracking() { hooked.allow(); }

bool track_writes(Engine engine, handler *file)
{
  return hooked.hook(engine, vtable_of(file),
                     [=] { return engine == Engine::MYISAM || track_transactions(file->ht); });
}

void stop_tracking()
{
  hooked.remove_all();
  stop_tracking_transactions();
}

} // namespace pkg
