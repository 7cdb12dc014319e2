#include "mariadb/accelerator/tracking.h"

#include <sql_table.h>
#include <table_cache.h>

#include "common/ddl_hooks.h"
#include "common/engine_hooks.h"
#include "mariadb/accelerator/innodb.h"
#include "mariadb/accelerator/transactions.h"

namespace pkg
{
namespace
{

template <Engine engine> uint64_t store_of(const handler *file)
{
  return engine == Engine::INNODB ? innodb::store_of(file)
                                  : store_of_definition(file->table_share->table_map_id);
}

// A handler without a table is only creating or dropping files. A temporary table's definition has
// the id of its query, which may equal that of any other.
bool is_lasting(const handler *file)
{
  return file->table && file->table_share->tmp_table == NO_TMP_TABLE;
}

template <Engine engine> bool is_watched(const handler *file)
{
  return is_lasting(file) && accelerator->watches(store_of<engine>(file));
}

template <Engine engine> void report_unknown_change(const handler *file)
{
  if (is_watched<engine>(file))
    accelerator->rows_moved(store_of<engine>(file));
  if (engine == Engine::INNODB && is_lasting(file))
    report_redefinition(file);
}

struct Side
{
  const uchar *record;
  Place place;
};

template <Engine engine> void report(handler *file, int error, Side old_row, Side new_row)
{
  if (error)
  {
    // InnoDB undoes a failed write. The others may leave half of one.
    const bool is_clean= engine == Engine::INNODB || error == HA_ERR_FOUND_DUPP_KEY ||
                         error == HA_ERR_FOUND_DUPP_UNIQUE || error == HA_ERR_RECORD_IS_THE_SAME;
    if (!is_clean)
      report_unknown_change<engine>(file);
    return;
  }
  TABLE *table= file->table;
  const Partitions partitions(table);
  const uint partition= partitions.number_of(file);
  if (partition == partitions.count() || !fits(old_row.place) || !fits(new_row.place))
    return report_unknown_change<engine>(file);

  const pkg_change change= {open_table_of(table),
                            transaction_of(table->in_use),
                            table->s->reclength,
                            {old_row.record, position_of(partition, old_row.place)},
                            {new_row.record, position_of(partition, new_row.place)}};
  accelerator->row_changed(&change);
}

// The hooks in one engine's handler class. Partitions pass through them too.
template <Engine engine> struct Writes
{
  static inline Hook<int(handler *, const uchar *)> write_hook, delete_hook;
  static inline Hook<int(handler *, const uchar *, const uchar *)> update_hook;
  static inline Hook<int(handler *, THD *, int)> lock_hook;
  static inline Hook<int(handler *)> close_hook;

  // Each asks after the write whether the table is watched: a build may have begun meanwhile.
  static int write_row(handler *file, const uchar *record)
  {
    // The other engines lock the whole table, so none can begin meanwhile.
    if (engine != Engine::INNODB && !is_watched<engine>(file))
      return write_hook.original(file, record);
    const Insertion insertion(engine, file);
    const int error= write_hook.original(file, record);
    if (engine != Engine::INNODB || is_watched<engine>(file))
      report<engine>(file, error, {}, {record, insertion.place(record)});
    return error;
  }

  static int update_row(handler *file, const uchar *old_record, const uchar *new_record)
  {
    const int error= update_hook.original(file, old_record, new_record);
    if (is_watched<engine>(file))
      report<engine>(file, error, {old_record, current_place(engine, file, old_record)},
                     {new_record, current_place(engine, file, new_record)});
    return error;
  }

  static int delete_row(handler *file, const uchar *record)
  {
    // The other engines lock the whole table, and lose their place with the row.
    const bool asks_first= engine != Engine::INNODB;
    Place place=
        asks_first && is_watched<engine>(file) ? current_place(engine, file, record) : NO_PLACE;
    const int error= delete_hook.original(file, record);
    if (is_watched<engine>(file))
    {
      if (!asks_first)
        place= current_place(engine, file, record);
      report<engine>(file, error, {record, place}, {});
    }
    return error;
  }

  // Foreign keys and MERGE tables write behind the handler's back, but lock the table first.
  static int external_lock(handler *file, THD *thd, int type)
  {
    const bool is_write= type == F_WRLCK || (type == F_UNLCK && file->m_lock_type == F_WRLCK);
    if (is_write && is_watched<engine>(file))
    {
      const TABLE *table= file->table;
      const TABLE_LIST *use= table->pos_in_table_list;
      // Under LOCK TABLES, `use` may be gone, and statements take no lock that we would see.
      const bool is_opaque= table->pos_in_locked_tables || !use;
      if (engine == Engine::MYISAM && (is_opaque || use->parent_l))
        report_unknown_change<engine>(file);
      if (engine == Engine::INNODB &&
          (is_opaque || use->prelocking_placeholder == TABLE_LIST::PRELOCK_FK))
        accelerator->cascade_expected(store_of<engine>(file));
    }
    return lock_hook.original(file, thd, type);
  }

  // DDL and FLUSH mark the definition as outdated, then close its handlers.
  static int close(handler *file)
  {
    if (is_lasting(file) && file->table_share->tdc && file->table_share->tdc->flushed)
      (engine == Engine::INNODB ? report_redefinition : report_unknown_change<engine>)(file);
    return close_hook.original(file);
  }

  template <typename Action> static bool for_each_hook(Action act)
  {
    return act(write_hook, slot_of(&handler::write_row), write_row) &&
           act(update_hook, slot_of(&handler::update_row), update_row) &&
           act(delete_hook, slot_of(&handler::delete_row), delete_row) &&
           act(lock_hook, slot_of(&handler::external_lock), external_lock) &&
           act(close_hook, slot_of(&handler::close), close) && for_each_ddl_hook(act);
  }

  template <typename Action> static bool for_each_ddl_hook(Action act)
  {
    constexpr auto report= report_unknown_change<engine>;
    if constexpr (engine == Engine::INNODB)
      return Ddl_hooks<engine>::for_each(act) &&
             for_each_rearrangement<engine, report, &handler::truncate,
                                    &handler::discard_or_import_tablespace>(act);
    else
      return for_each_rearrangement<engine, report, &handler::delete_all_rows, &handler::truncate,
                                    &handler::repair, &handler::optimize,
                                    &handler::check_and_repair, &handler::enable_indexes>(act);
  }
};

struct EngineHooks
{
  template <typename Action> static bool for_each(Engine engine, Action act)
  {
    switch (engine)
    {
    case Engine::INNODB:
      return Writes<Engine::INNODB>::for_each_hook(act);
    case Engine::MYISAM:
      return Writes<Engine::MYISAM>::for_each_hook(act);
    case Engine::ARIA:
      return Writes<Engine::ARIA>::for_each_hook(act);
    case Engine::MEMORY:
      return Writes<Engine::MEMORY>::for_each_hook(act);
    default:
      return false;
    }
  }
};

HookedClasses<Engine, EngineHooks> hooked;

} // namespace

bool drops_or_renames_columns(const Alter_inplace_info *change)
{
  return change->handler_flags & (ALTER_DROP_STORED_COLUMN | ALTER_COLUMN_NAME);
}

bool adds_foreign_key(const Alter_inplace_info *change)
{
  return change->handler_flags & ALTER_ADD_FOREIGN_KEY;
}

void allow_tracking() { hooked.allow(); }

bool track_writes(Engine engine, handler *file)
{
  return hooked.hook(engine, vtable_of(file),
                     [=] { return engine != Engine::INNODB || track_transactions(file->ht); });
}

void stop_tracking()
{
  hooked.remove_all();
  stop_tracking_transactions();
}

} // namespace pkg
