// The reads that Rust asks for.
#include "mariadb/accelerator/search.h"

#include <rpl_mi.h>
#include <slave.h>

using namespace pkg;

namespace
{

int open(pkg_search *search, uint partition, bool to_scan)
{
  Cursor &cursor= search->cursor;
  handler *file= Partitions(search->table)[partition];
  const bool is_innodb= cursor.engine == Engine::INNODB;
  cursor.is_on_row= false;
  if (cursor.open == file && (is_innodb || !(to_scan || cursor.is_scanning)))
    return 0;

  cursor.close();
  if (const int error= file->rnd_init(to_scan))
    return error;
  cursor.open= file;
  cursor.partition= partition;
  cursor.is_scanning= to_scan && !is_innodb;
  // Otherwise MyISAM makes a system call for each row.
  if (cursor.is_scanning)
    file->extra_opt(HA_EXTRA_CACHE, search->table->in_use->variables.read_buff_size);
  return 0;
}

bool is_absence(int error)
{
  return error == HA_ERR_KEY_NOT_FOUND || error == HA_ERR_END_OF_FILE ||
         error == HA_ERR_RECORD_DELETED;
}

pkg_read conclude(pkg_search *search, int error, Place place)
{
  Cursor &cursor= search->cursor;
  cursor.is_on_row= !error;
  if (unlikely(error))
  {
    search->error= error;
    return {is_absence(error) ? PKG_READ_NO_ROW : PKG_READ_FAILED, 0};
  }
  return {fits(place) ? PKG_READ_ROW : PKG_READ_UNSUPPORTED, position_of(cursor.partition, place)};
}

// Takes a scan past deleted rows and the ends of partitions.
int skip_gaps(pkg_search *search, int error)
{
  Cursor &cursor= search->cursor;
  TABLE *table= search->table;
  while (is_absence(error))
  {
    if (error == HA_ERR_RECORD_DELETED)
    {
      table->in_use->status_var.ha_read_rnd_deleted_count++;
      error= table->in_use->killed ? HA_ERR_ABORTED_BY_USER
                                   : read_next(cursor.engine, cursor.open, table->record[0]);
    }
    else if (cursor.partition + 1 == Partitions(table).count())
      break;
    else if (!(error= open(search, cursor.partition + 1, true)))
      error= read_from(cursor.engine, cursor.open, table->record[0], 0);
  }
  return error;
}

pkg_read conclude_scan(pkg_search *search, int error)
{
  const Cursor &cursor= search->cursor;
  if (unlikely(error) && (error= skip_gaps(search, error)))
    return conclude(search, error, 0);
  search->scanned++;
  return conclude(search, 0, current_place(cursor.engine, cursor.open, search->table->record[0]));
}

// Whether STOP REPLICA was asked for, and failing this row would only roll its transaction back.
bool may_stop_now(const pkg_search *search)
{
  const THD *thd= search->table->in_use;
  const Relay_log_info *rli= search->rgi->rli;
  if (!thd->slave_thread || !rli->abort_slave || rli->last_error().number)
    return false;
  // slave_skip_errors could skip the row instead. Without GTIDs, workers must stop at one point.
  return !use_slave_mask && !thd->transaction->all.modified_non_trans_table &&
         !thd->transaction->stmt.modified_non_trans_table &&
         !(thd->variables.option_bits & OPTION_BINLOG_THIS_TRX) &&
         !(search->rgi->is_parallel_exec && rli->mi->using_gtid == Master_info::USE_GTID_NO);
}

} // namespace

void Cursor::close()
{
  if (open && is_scanning)
    open->extra(HA_EXTRA_NO_CACHE);
  if (open)
    open->rnd_end();
  open= nullptr;
  is_scanning= is_on_row= false;
}

pkg_read pkg_search_read_at(pkg_search *search, pkg_position position)
{
  const Cursor &cursor= search->cursor;
  int error= open(search, partition_of(position), false);
  if (!error)
    error= read_at(cursor.engine, cursor.open, search->table->record[0], place_of(position));
  search->fetched++;
  return conclude(search, error, place_of(position));
}

pkg_read pkg_search_read_from(pkg_search *search, pkg_position position)
{
  const Cursor &cursor= search->cursor;
  if (partition_of(position) >= Partitions(search->table).count())
    return {PKG_READ_NO_ROW, 0};
  if (const int error= open(search, partition_of(position), true))
    return conclude(search, error, 0);
  uchar *record= search->table->record[0];
  return conclude_scan(search, read_from(cursor.engine, cursor.open, record, place_of(position)));
}

pkg_read pkg_search_read_next(pkg_search *search)
{
  const Cursor &cursor= search->cursor;
  if (!cursor.is_on_row)
    return {PKG_READ_UNSUPPORTED, 0};
  return conclude_scan(search, read_next(cursor.engine, cursor.open, search->table->record[0]));
}

bool pkg_search_checkpoint(pkg_search *search, bool is_long)
{
  THD *thd= search->table->in_use;
  search->count_reads(false);
  thd_proc_info(thd, "pk_guard: indexing a keyless table");
  if (!thd->killed)
  {
    if (!(is_long && may_stop_now(search)))
      return true;
    my_error(ER_QUERY_INTERRUPTED, MYF(0));
    search->was_stopped= true;
  }
  search->error= HA_ERR_ABORTED_BY_USER;
  return false;
}

void pkg_search::count_reads(bool server_counts_one)
{
  auto &status= table->in_use->status_var;
  status.ha_read_rnd_next_count+= scanned - server_counts_one;
  status.ha_read_rnd_count+= fetched;

  const uint64_t reads= std::exchange(scanned, 0) + std::exchange(fetched, 0);
  if (reads <= server_counts_one)
    return;
  const uint64_t uncounted= reads - server_counts_one;
#if MYSQL_VERSION_ID >= 110500
  table->file->rows_stats.read+= uncounted;
#else
  table->file->rows_read+= uncounted;
#endif
#ifdef HAVE_PSI_TABLE_INTERFACE
  if (PSI_table *psi= table->file->m_psi)
  {
    PSI_table_locker_state state;
    if (PSI_table_locker *locker= PSI_TABLE_CALL(start_table_io_wait)(
            &state, psi, PSI_TABLE_FETCH_ROW, MAX_KEY, __FILE__, __LINE__))
      PSI_TABLE_CALL(end_table_io_wait)(locker, uncounted);
  }
#endif
}
