// The reads that Rust asks for.
#include "mariadb/accelerator/reader.h"

#include "mariadb/server/innodb.h"

using namespace pkg;

namespace
{

int open(pkg_reader *reader, uint partition, bool to_scan)
{
  Cursor &cursor= reader->cursor;
  handler *file= Partitions(reader->table)[partition];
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
    file->extra_opt(HA_EXTRA_CACHE, reader->table->in_use->variables.read_buff_size);
  return 0;
}

pkg_read conclude(pkg_reader *reader, int error, Place place)
{
  Cursor &cursor= reader->cursor;
  cursor.is_on_row= !error;
  if (unlikely(error))
  {
    reader->error= error;
    return {is_absence(error) ? PKG_READ_NO_ROW : PKG_READ_FAILED, 0};
  }
  return {fits(place) ? PKG_READ_ROW : PKG_READ_UNSUPPORTED, position_of(cursor.partition, place)};
}

// Takes a scan past deleted rows and the ends of partitions.
int skip_gaps(pkg_reader *reader, int error)
{
  Cursor &cursor= reader->cursor;
  TABLE *table= reader->table;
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
    else if (!(error= open(reader, cursor.partition + 1, true)))
      error= read_from(cursor.engine, cursor.open, table->record[0], 0);
  }
  return error;
}

pkg_read conclude_scan(pkg_reader *reader, int error)
{
  const Cursor &cursor= reader->cursor;
  if (unlikely(error) && (error= skip_gaps(reader, error)))
    return conclude(reader, error, 0);
  reader->scanned++;
  return conclude(reader, 0, current_place(cursor.engine, cursor.open, reader->table->record[0]));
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

pkg_read pkg_reader_read_at(pkg_reader *reader, pkg_position position)
{
  const Cursor &cursor= reader->cursor;
  int error= open(reader, partition_of(position), false);
  if (!error)
    error= read_at(cursor.engine, cursor.open, reader->table->record[0], place_of(position));
  reader->fetched++;
  return conclude(reader, error, place_of(position));
}

pkg_read pkg_reader_try_read_at(pkg_reader *reader, pkg_position position)
{
  handler *file= Partitions(reader->table)[partition_of(position)];
  if (innodb::might_wait(file))
    return conclude(reader, HA_ERR_KEY_NOT_FOUND, 0);
  const innodb::Gentle_locking gently(file);
  return pkg_reader_read_at(reader, position);
}

void pkg_reader_unlock_row(pkg_reader *reader)
{
  const Cursor &cursor= reader->cursor;
  if (!cursor.is_on_row)
    return;
  const innodb::Gentle_locking gently(cursor.open);
  cursor.open->unlock_row();
}

pkg_read pkg_reader_read_from(pkg_reader *reader, pkg_position position)
{
  const Cursor &cursor= reader->cursor;
  if (partition_of(position) >= Partitions(reader->table).count())
    return {PKG_READ_NO_ROW, 0};
  if (const int error= open(reader, partition_of(position), true))
    return conclude(reader, error, 0);
  uchar *record= reader->table->record[0];
  return conclude_scan(reader, read_from(cursor.engine, cursor.open, record, place_of(position)));
}

pkg_read pkg_reader_read_next(pkg_reader *reader)
{
  const Cursor &cursor= reader->cursor;
  if (!cursor.is_on_row)
    return {PKG_READ_UNSUPPORTED, 0};
  return conclude_scan(reader, read_next(cursor.engine, cursor.open, reader->table->record[0]));
}

pkg_read pkg_reader_read_past(pkg_reader *reader, pkg_row_taker taker)
{
  const Cursor &at= reader->cursor;
  if (!at.is_on_row || at.engine != Engine::INNODB)
    return {PKG_READ_UNSUPPORTED, 0};
  uchar *record= reader->table->record[0];
  return conclude_scan(reader,
                       innodb::read_past(at.open, record, at.partition, taker, reader->scanned));
}

void pkg_reader::count_reads(bool server_counts_one)
{
  auto &status= table->in_use->status_var;
  status.ha_read_rnd_next_count+= scanned - server_counts_one;
  status.ha_read_rnd_count+= fetched;

  const uint64_t reads= std::exchange(scanned, 0) + std::exchange(fetched, 0);
  if (reads <= server_counts_one)
    return;
  const uint64_t uncounted= reads - server_counts_one;
  compat::count_rows_read(table->file, uncounted);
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
