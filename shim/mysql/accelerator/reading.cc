// The reads that Rust asks for.
#include "mysql/accelerator/reader.h"

#include <mysql/psi/mysql_table.h>

using namespace pkg;

namespace
{

int open_cursor(pkg_reader *reader, uint partition)
{
  Cursor &cursor= reader->cursor;
  cursor.partition= partition;
  if (cursor.open)
    return 0;
  // As a scan, which unlike reading by position does not visit every partition first.
  const int error= reader->table->file->rnd_init(true);
  if (!error)
    cursor.open= reader->table->file;
  return error;
}

pkg_read conclude(pkg_reader *reader, int error, Place place)
{
  reader->cursor.is_on_row= !error;
  reader->error= error;
  if (error)
    return {is_absence(error) ? PKG_READ_NO_ROW : PKG_READ_FAILED, 0};
  reader->reads++;
  return {fits(place) ? PKG_READ_ROW : PKG_READ_UNSUPPORTED,
          position_of(reader->cursor.partition, place)};
}

// Takes a scan past deleted rows and the ends of partitions.
pkg_read conclude_scan(pkg_reader *reader, int error)
{
  Cursor &cursor= reader->cursor;
  handler *file= reader->table->file;
  uchar *record= reader->table->record[0];
  while (is_absence(error))
  {
    if (reader->table->in_use->killed)
      error= HA_ERR_QUERY_INTERRUPTED;
    else if (error == HA_ERR_RECORD_DELETED)
      error= read_next(cursor.engine, file, record, cursor.partition);
    else if (cursor.partition + 1 < partition_count(cursor.engine, file))
      error= read_from(cursor.engine, file, record, {++cursor.partition, 0});
    else
      break;
  }
  return conclude(reader, error, error ? 0 : current_location(cursor.engine, file, record).place);
}

} // namespace

void Cursor::close()
{
  if (open)
    std::exchange(open, nullptr)->rnd_end();
  is_on_row= false;
}

pkg_read pkg_reader_read_at(pkg_reader *reader, pkg_position position)
{
  const Location at= {partition_of(position), place_of(position)};
  int error= open_cursor(reader, at.partition);
  if (!error)
    error= read_at(reader->cursor.engine, reader->table->file, reader->table->record[0], at);
  return conclude(reader, error, at.place);
}

pkg_read pkg_reader_try_read_at(pkg_reader *reader, pkg_position position)
{
  const Gentle_locking gently(reader->table->file);
  return pkg_reader_read_at(reader, position);
}

void pkg_reader_unlock_row(pkg_reader *reader)
{
  const Cursor &at= reader->cursor;
  if (at.is_on_row)
    unlock_row(at.engine, at.open, at.partition);
}

pkg_read pkg_reader_read_from(pkg_reader *reader, pkg_position position)
{
  const Engine engine= reader->cursor.engine;
  const TABLE *table= reader->table;
  const Location at= {partition_of(position), place_of(position)};
  if (at.partition >= partition_count(engine, table->file))
    return {PKG_READ_NO_ROW, 0};
  if (const int error= open_cursor(reader, at.partition))
    return conclude(reader, error, 0);
  return conclude_scan(reader, read_from(engine, table->file, table->record[0], at));
}

pkg_read pkg_reader_read_next(pkg_reader *reader)
{
  const Cursor &at= reader->cursor;
  if (!at.is_on_row)
    return {PKG_READ_UNSUPPORTED, 0};
  return conclude_scan(reader,
                       read_next(at.engine, at.open, reader->table->record[0], at.partition));
}

pkg_read pkg_reader_read_past(pkg_reader *reader, pkg_row_taker taker)
{
  const Cursor &at= reader->cursor;
  if (!at.is_on_row || at.engine == Engine::MYISAM)
    return {PKG_READ_UNSUPPORTED, 0};
  uchar *record= reader->table->record[0];
  return conclude_scan(reader,
                       read_past(at.engine, at.open, record, at.partition, taker, reader->reads));
}

void pkg_reader::count_reads(bool server_counts_one)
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
