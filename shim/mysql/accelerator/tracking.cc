#include "mysql/accelerator/tracking.h"

#include "common/engine_hooks.h"

namespace pkg
{
namespace
{

// A temporary table's id is that of a query, and may equal a base table's.
bool is_watched(const handler *file)
{
  return file->table && file->table_share->tmp_table == NO_TMP_TABLE &&
         accelerator->watches(id_of(file->table_share));
}

void report_unknown_change(const handler *file)
{
  if (is_watched(file))
    accelerator->table_changed(id_of(file->table_share));
}

struct Side
{
  const uchar *record;
  Location at;

  pkg_row row() const { return {record, position_of(at.partition, at.place)}; }
};

void report(handler *file, Side old_row, Side new_row)
{
  if (!fits(old_row.at.place) || !fits(new_row.at.place))
    return report_unknown_change(file);
  const TABLE *table= file->table;
  const pkg_change change= {id_of(table->s), transaction_of(table->in_use), table->s->reclength,
                            old_row.row(), new_row.row()};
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
    if (engine != Engine::MYISAM && !error && is_watched(file))
      accelerator->write_missed(id_of(file->table_share));
    return error;
  }

  static bool needs_report(handler *file, int error)
  {
    // InnoDB undoes a failed write. MyISAM may leave half of one.
    if (engine == Engine::MYISAM && error && error != HA_ERR_FOUND_DUPP_KEY)
      report_unknown_change(file);
    return !error;
  }

  static int write_row(handler *file, uchar *record)
  {
    if (!is_watched(file))
      return unwatched(file, write_hook.original(file, record));
    const Insertion insertion(engine, file);
    const int error= write_hook.original(file, record);
    if (needs_report(file, error))
      report(file, {}, {record, insertion.location(record)});
    return error;
  }

  // A write may make the handler lose its place, so that is asked for first.
  static int update_row(handler *file, const uchar *old_record, uchar *new_record)
  {
    if (!is_watched(file))
      return unwatched(file, update_hook.original(file, old_record, new_record));
    const Location old= current_location(engine, file, old_record);
    const int error= update_hook.original(file, old_record, new_record);
    if (needs_report(file, error))
      report(file, {old_record, old},
             {new_record, updated_location(engine, file, old, old_record, new_record)});
    return error;
  }

  static int delete_row(handler *file, const uchar *record)
  {
    if (!is_watched(file))
      return unwatched(file, delete_hook.original(file, record));
    const Location old= current_location(engine, file, record);
    const int error= delete_hook.original(file, record);
    if (needs_report(file, error))
      report(file, {record, old}, {});
    return error;
  }

  // A MERGE table writes behind the handler's back, but locks the table first.
  static int external_lock(handler *file, THD *thd, int type)
  {
    const bool is_write= type == F_WRLCK || (type == F_UNLCK && file->m_lock_type == F_WRLCK);
    if (is_write && is_watched(file))
    {
      // Under LOCK TABLES, `use` may be gone, and statements take no lock that we would see.
      const Table_ref *use= file->table->pos_in_table_list;
      if (file->table->pos_in_locked_tables || !use || use->parent_l)
        report_unknown_change(file);
    }
    return lock_hook.original(file, thd, type);
  }

  // It is a repair, unless there is nothing to enable, as after every insert.
  static int enable_indexes(handler *file, uint mode)
  {
    const bool repairs= file->indexes_are_disabled();
    const int error= enable_hook.original(file, mode);
    if (repairs)
      report_unknown_change(file);
    return error;
  }

  // DDL and FLUSH mark the definition as outdated, then close its handlers.
  static int close(handler *file)
  {
    if (file->table && file->table_share->has_old_version())
      report_unknown_change(file);
    return close_hook.original(file);
  }

  template <typename Action> static bool for_each_hook(Action act)
  {
    return act(write_hook, slot_of(&handler::write_row), write_row) &&
           act(update_hook, slot_of(&handler::update_row), update_row) &&
           act(delete_hook, slot_of(&handler::delete_row), delete_row) &&
           (engine != Engine::MYISAM ||
            act(lock_hook, slot_of(&handler::external_lock), external_lock)) &&
           act(enable_hook, slot_of(&handler::enable_indexes), enable_indexes) &&
           act(close_hook, slot_of(&handler::close), close) &&
           for_each_rearrangement<engine, report_unknown_change, &handler::delete_all_rows,
                                  &handler::truncate, &handler::repair, &handler::optimize,
                                  &handler::check_and_repair,
                                  &handler::discard_or_import_tablespace>(act);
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
