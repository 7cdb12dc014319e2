#include "mariadb/accelerator/tracking.h"

#include <sql_table.h>
#include <table_cache.h>

#include "common/accelerator/ddl_hooks.h"
#include "common/accelerator/transactions.h"
#include "mariadb/server/innodb.h"

namespace pkg
{
namespace
{

template <Engine engine> uint64_t store_of(const handler *file)
{
  return engine == Engine::INNODB ? innodb::store_of(file)
                                  : store_of_definition(file->table_share->table_map_id);
}

template <Engine engine> [[gnu::always_inline]] inline bool is_watched(const handler *file)
{
  return may_be_watched(file) && is_lasting(file) && accelerator->watches(store_of<engine>(file));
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

template <Engine engine>
[[gnu::noinline]] void report(handler *file, int error, Side old_row, Side new_row)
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
  // Each asks after the write whether the table is watched: a build may have begun meanwhile.
  static int write_row(handler *file, const uchar *record)
  {
    if constexpr (engine == Engine::INNODB)
    {
      const int error= hooks::write_row.pass(ACCELERATOR, file, record);
      if (is_watched<engine>(file))
        report<engine>(file, error, {}, {record, current_place(engine, file, record)});
      return error;
    }
    // The other engines lock the whole table, so none can begin meanwhile.
    if (!is_watched<engine>(file))
      return hooks::write_row.pass(ACCELERATOR, file, record);
    const Insertion insertion(engine, file);
    const int error= hooks::write_row.pass(ACCELERATOR, file, record);
    report<engine>(file, error, {}, {record, insertion.place()});
    return error;
  }

  static int update_row(handler *file, const uchar *old_record, const uchar *new_record)
  {
    const int error= hooks::update_row.pass(ACCELERATOR, file, old_record, new_record);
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
    const int error= hooks::delete_row.pass(ACCELERATOR, file, record);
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
      const TABLE_LIST *use= locking_use_of(file, thd);
      if (engine == Engine::MYISAM && (!use || use->parent_l))
        report_unknown_change<engine>(file);
      if (engine == Engine::INNODB &&
          (!use || use->prelocking_placeholder == TABLE_LIST::PRELOCK_FK))
        (type == F_WRLCK ? accelerator->cascade_begins
                         : accelerator->cascade_ends)(store_of<engine>(file), uintptr_t(thd));
    }
    return hooks::external_lock.pass(ACCELERATOR, file, thd, type);
  }

  // DDL and FLUSH mark the definition as outdated, then close its handlers.
  static int close(handler *file)
  {
    if (is_lasting(file) && file->table_share->tdc && file->table_share->tdc->flushed)
      (engine == Engine::INNODB ? report_redefinition : report_unknown_change<engine>)(file);
    return hooks::close.pass(ACCELERATOR, file);
  }

  static bool subscribe(handler *file)
  {
    constexpr auto report= report_unknown_change<engine>;
    const bool follows_ddl=
        engine == Engine::INNODB
            ? track_ddl(file) && track_transactions(file->ht) &&
                  track_rearrangements<report, hooks::truncate,
                                       hooks::discard_or_import_tablespace>(file)
            : track_rearrangements<report, hooks::delete_all_rows, hooks::truncate, hooks::repair,
                                   hooks::optimize, hooks::check_and_repair, hooks::enable_indexes>(
                  file);
    return follows_ddl && hooks::write_row.subscribe(ACCELERATOR, write_row, file) &&
           hooks::update_row.subscribe(ACCELERATOR, update_row, file) &&
           hooks::delete_row.subscribe(ACCELERATOR, delete_row, file) &&
           hooks::external_lock.subscribe(ACCELERATOR, external_lock, file) &&
           hooks::close.subscribe(ACCELERATOR, close, file);
  }
};

} // namespace

bool drops_or_renames_columns(const Alter_inplace_info *change)
{
  return change->handler_flags & (ALTER_DROP_STORED_COLUMN | ALTER_COLUMN_NAME);
}

bool adds_foreign_key(const Alter_inplace_info *change)
{
  return change->handler_flags & ALTER_ADD_FOREIGN_KEY;
}

// Not the THD: while it reads statistics or routines, it runs a second transaction of its own.
uint64_t transaction_of(THD *thd)
{
  const XID_STATE &xa= thd->transaction->xid_state;
  return xa.is_explicit_XA() ? transaction_named(name_of(xa.get_xid()))
                             : uintptr_t(thd->transaction);
}

uint64_t writing_since(THD *thd) { return innodb::writing_since(thd, tracked_engine); }

bool subscribe_to_writes(Engine engine, handler *file)
{
  return engine == Engine::INNODB   ? Writes<Engine::INNODB>::subscribe(file)
         : engine == Engine::MYISAM ? Writes<Engine::MYISAM>::subscribe(file)
         : engine == Engine::ARIA   ? Writes<Engine::ARIA>::subscribe(file)
                                    : Writes<Engine::MEMORY>::subscribe(file);
}

} // namespace pkg
