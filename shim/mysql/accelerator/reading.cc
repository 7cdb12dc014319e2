// The reads that Rust asks for.
#include "mysql/accelerator/search.h"

#include <mysql/psi/mysql_table.h>

using namespace pkg;

namespace
{

int open_cursor(pkg_search *search, uint partition)
{
  Cursor &cursor= search->cursor;
  cursor.partition= partition;
  if (cursor.open)
    return 0;
  // As a scan, which unlike reading by position does not visit every partition first.
  const int error= search->table->file->rnd_init(true);
  if (!error)
    cursor.open= search->table->file;
  return error;
}

bool is_absence(int error)
{
  return error == HA_ERR_KEY_NOT_FOUND || error == HA_ERR_END_OF_FILE ||
         error == HA_ERR_RECORD_DELETED;
}

pkg_read conclude(pkg_search *search, int error, Place place)
{
  search->cursor.is_on_row= !error;
  search->error= error;
  if (error)
    return {is_absence(error) ? PKG_READ_NO_ROW : PKG_READ_FAILED, 0};
  search->reads++;
  return {fits(place) ? PKG_READ_ROW : PKG_READ_UNSUPPORTED,
          position_of(search->cursor.partition, place)};
}

// Takes a scan past deleted rows and the ends of partitions.
pkg_read conclude_scan(pkg_search *search, int error)
{
  Cursor &cursor= search->cursor;
  handler *file= search->table->file;
  uchar *record= search->table->record[0];
  while (is_absence(error))
  {
    if (search->table->in_use->killed)
      error= HA_ERR_QUERY_INTERRUPTED;
    else if (error == HA_ERR_RECORD_DELETED)
      error= read_next(cursor.engine, file, record, cursor.partition);
    else if (cursor.partition + 1 < partition_count(cursor.engine, file))
      error= read_from(cursor.engine, file, record, {++cursor.partition, 0});
    else
      break;
  }
  return conclude(search, error, error ? 0 : current_location(cursor.engine, file, record).place);
}

} // namespace

void Cursor::close()
{
  if (open)
    std::exchange(open, nullptr)->rnd_end();
  is_on_row= false;
}

pkg_read pkg_search_read_at(pkg_search *search, pkg_position position)
{
  const Location at= {partition_of(position), place_of(position)};
  int error= open_cursor(search, at.partition);
  if (!error)
    error= read_at(search->cursor.engine, search->table->file, search->table->record[0], at);
  return conclude(search, error, at.place);
}

pkg_read pkg_search_read_from(pkg_search *search, pkg_position position)
{
  const Engine engine= search->cursor.engine;
  const TABLE *table= search->table;
  const Location at= {partition_of(position), place_of(position)};
  if (at.partition >= partition_count(engine, table->file))
    return {PKG_READ_NO_ROW, 0};
  if (const int error= open_cursor(search, at.partition))
    return conclude(search, error, 0);
  return conclude_scan(search, read_from(engine, table->file, table->record[0], at));
}

pkg_read pkg_search_read_next(pkg_search *search)
{
  const Cursor &at= search->cursor;
  if (!at.is_on_row)
    return {PKG_READ_UNSUPPORTED, 0};
  return conclude_scan(search,
                       read_next(at.engine, at.open, search->table->record[0], at.partition));
}

// STOP REPLICA lets MySQL's workers finish their transactions, so only a KILL ends a scan.
bool pkg_search_checkpoint(pkg_search *search, bool)
{
  THD *thd= search->table->in_use;
  search->count_reads(false);
  thd->set_proc_info("pk_guard: indexing a keyless table");
  if (thd->killed)
    search->error= HA_ERR_QUERY_INTERRUPTED;
  return search->error != HA_ERR_QUERY_INTERRUPTED;
}

void pkg_search::count_reads(bool server_counts_one)
{
  const uint64_t count= std::exchange(reads, 0);
  PSI_table *instrument= table->file->m_psi;
  if (count <= server_counts_one || !instrument)
    return;
  PSI_table_locker_state state{};
  if (PSI_table_locker *locker= PSI_TABLE_CALL(start_table_io_wait)(
          &state, instrument, PSI_TABLE_FETCH_ROW, MAX_KEY, __FILE__, __LINE__))
    PSI_TABLE_CALL(end_table_io_wait)(locker, count - server_counts_one);
}
