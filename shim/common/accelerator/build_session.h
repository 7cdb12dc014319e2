// What both vendors' build threads share. Each vendor's builder.cc includes it.
#pragma once

#include <vector>

struct pkg_builder
{
  // The value of a key, with what InnoDB appends to it.
  struct Entry
  {
    // Only the first bytes of the value are ever written or read.
    Entry() {}

    uint key, partition, length;
    uchar value[2 * (MAX_KEY_LENGTH + 3 * MAX_REF_PARTS)];
  };

  const char *activity;
  THD *thd= nullptr;
  // Of the row that was fetched last, if it has a position.
  pkg_position fetched= pkg::NO_PLACE;
  std::vector<Entry> entries{};
  pkg::Cursor cursor{};
  pkg_reader reader{nullptr, cursor};

  pkg_opened_table begin_reading(TABLE *table, pkg::Engine engine)
  {
    table->use_all_columns();
    cursor.engine= engine;
    reader.table= table;
    return {PKG_OPEN_DONE, pkg::open_table_of(table), &reader, table->record[0],
            table->s->reclength};
  }

  void close_table()
  {
    cursor.close();
    if (reader.table)
      reader.count_reads(false);
    reader.table= nullptr;
    thd->clear_error();
    trans_commit_stmt(thd);
    close_thread_tables(thd);
  }
};

namespace pkg
{

inline void never_wait_or_log(THD *thd)
{
  // KILL does not find a daemon.
  thd->set_command(COM_CONNECT);
  thd->set_time();
  thd->variables.lock_wait_timeout= 0;
  thd->variables.option_bits&= ~(OPTION_NOT_AUTOCOMMIT | OPTION_BIN_LOG);
}

inline pkg_open_outcome why_not_open(const THD *thd)
{
  switch (error_code(thd))
  {
  case 0:
  case ER_WARN_I_S_SKIPPED_TABLE:
  case ER_LOCK_WAIT_TIMEOUT:
  case ER_LOCK_DEADLOCK:
    return PKG_OPEN_BUSY;
  case ER_NO_SUCH_TABLE:
  case ER_BAD_DB_ERROR:
  case ER_WRONG_OBJECT:
    return PKG_OPEN_NO_SUCH_TABLE;
  default:
    return PKG_OPEN_FAILED;
  }
}

inline pkg_opened_table not_opened(pkg_open_outcome outcome)
{
  return {outcome, {}, nullptr, nullptr, 0};
}

} // namespace pkg
