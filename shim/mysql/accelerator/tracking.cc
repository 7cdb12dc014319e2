#include "mysql/accelerator/tracking.h"

#include <sql/create_field.h>
#include <sql/current_thd.h>
#include <sql/sql_alter.h>
#include <sql/sql_lex.h>
#include <sql/sql_table.h>

#include "common/accelerator/ddl_hooks.h"
#include "common/accelerator/transactions.h"

namespace pkg
{
namespace
{

template <Engine engine> uint64_t current_store(handler *file)
{
  return store_of(engine, file, last_partition(engine, file));
}

template <Engine engine> [[gnu::always_inline]] inline bool is_watched(handler *file)
{
  return may_be_watched(file) && is_lasting(file) &&
         accelerator->watches(current_store<engine>(file));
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

template <auto news> void report_cascade(THD *thd, uint64_t store)
{
  if (accelerator->watches(store))
    (accelerator->*news)(store, uintptr_t(thd));
}

template <auto news> [[gnu::noinline]] void report_cascades(handler *file)
{
  TABLE *table= file->table;
  if (compat::cascades_in_engine(table->in_use) && recognized_class_of(table) == Engine::INNODB)
    for_each_cascaded(file, report_cascade<news>);
}

// The hooks in one handler class.
template <Engine engine> struct Writes
{
  // An update or a delete.
  template <typename Slot, typename... Records>
  static int change(Slot &slot, handler *file, Records... records)
  {
    if (engine != Engine::INNODB || !file->table_share->foreign_key_parents)
      return slot.pass(ACCELERATOR, file, records...);
    report_cascades<&pkg_accelerator_callbacks::cascade_begins>(file);
    const int error= slot.pass(ACCELERATOR, file, records...);
    report_cascades<&pkg_accelerator_callbacks::cascade_ends>(file);
    return error;
  }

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
      return hooks::write_row.pass(ACCELERATOR, file, record);
    const Insertion insertion(engine, file);
    const int error= hooks::write_row.pass(ACCELERATOR, file, record);
    if (needs_report(file, error) && is_watched<engine>(file))
      report<engine>(file, {}, {record, insertion.location(record)});
    return error;
  }

  // The row may move to a partition that is watched.
  static int update_unwatched(handler *file, const uchar *old_record, uchar *new_record)
  {
    const uint partition= last_partition(engine, file);
    const int error= change(hooks::update_row, file, old_record, new_record);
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
    const int error= change(hooks::update_row, file, old_record, new_record);
    if (needs_report(file, error))
      report<engine>(file, {old_record, old},
                     {new_record, updated_location(engine, file, old, old_record, new_record)});
    return error;
  }

  static int delete_row(handler *file, const uchar *record)
  {
    if (!is_watched<engine>(file))
      return unwatched(file, change(hooks::delete_row, file, record));
    const Location old= current_location(engine, file, record);
    const int error= change(hooks::delete_row, file, record);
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
      const Table_ref *use= locking_use_of(file, thd);
      if (!use || use->parent_l)
        report_unknown_change<engine>(file);
    }
    return hooks::external_lock.pass(ACCELERATOR, file, thd, type);
  }

  // It is a repair, unless there is nothing to enable, as after every insert.
  static int enable_indexes(handler *file, uint mode)
  {
    const bool repairs= file->indexes_are_disabled();
    const int error= hooks::enable_indexes.pass(ACCELERATOR, file, mode);
    if (repairs)
      report_unknown_change<engine>(file);
    return error;
  }

  // DDL and FLUSH mark the definition as outdated, then close its handlers.
  static int close(handler *file)
  {
    if (is_lasting(file) && file->table_share->has_old_version())
      engine == Engine::MYISAM ? report_unknown_change<engine>(file) : report_redefinition(file);
    return hooks::close.pass(ACCELERATOR, file);
  }

  static bool subscribe(handler *file)
  {
    constexpr auto report= report_unknown_change<engine>;
    const bool follows_ddl=
        engine != Engine::MYISAM
            ? track_ddl(file) && track_transactions(file->ht) &&
                  track_rearrangements<report, hooks::discard_or_import_tablespace>(file)
            : hooks::external_lock.subscribe(ACCELERATOR, external_lock, file) &&
                  hooks::enable_indexes.subscribe(ACCELERATOR, enable_indexes, file) &&
                  track_rearrangements<report, hooks::delete_all_rows, hooks::truncate,
                                       hooks::repair, hooks::optimize, hooks::check_and_repair>(
                      file);
    return follows_ddl && hooks::write_row.subscribe(ACCELERATOR, write_row, file) &&
           hooks::update_row.subscribe(ACCELERATOR, update_row, file) &&
           hooks::delete_row.subscribe(ACCELERATOR, delete_row, file) &&
           hooks::close.subscribe(ACCELERATOR, close, file);
  }
};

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

// Not the THD: while it reads the data dictionary, it runs a second transaction of its own.
uint64_t transaction_of(THD *thd)
{
  Transaction_ctx *transaction= thd->get_transaction();
  const XID_STATE *xa= transaction->xid_state();
  return xa->has_state(XID_STATE::XA_NOTR) ? uintptr_t(transaction)
                                           : transaction_named(name_of(xa->get_xid()));
}

uint64_t writing_since(THD *thd) { return writing_since(thd, tracked_engine); }

bool subscribe_to_writes(Engine engine, handler *file)
{
  return engine == Engine::INNODB   ? Writes<Engine::INNODB>::subscribe(file)
         : engine == Engine::MYISAM ? Writes<Engine::MYISAM>::subscribe(file)
                                    : Writes<Engine::PARTITIONED_INNODB>::subscribe(file);
}

} // namespace pkg
