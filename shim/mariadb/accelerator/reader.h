// Reading rows by position, for an applier or a build thread.
#pragma once

#include "common/accelerator/activity.h"
#include "mariadb/server/engines.h"

namespace pkg
{

// Reads rows from a table's partitions. An applier's lasts for an event, so InnoDB can go on from
// row to row.
struct Cursor
{
  Engine engine;
  // The handler on which rnd_init has been called.
  handler *open;
  uint partition;
  bool is_scanning;
  bool is_on_row;

  void close();
};

} // namespace pkg

struct pkg_reader
{
  TABLE *table;
  pkg::Cursor &cursor;

  // Rows read, and not yet counted where the server counts its own.
  uint64_t scanned= 0, fetched= 0;
  int error= 0;

  // Adds our reads to Handler_read_* and performance_schema.
  void count_reads(bool server_counts_one);
};
