// Reading rows by position, for an applier or a build thread.
#pragma once

#include "common/accelerator/activity.h"
#include "mysql/server/engines.h"

namespace pkg
{

// Reads rows from a table. An applier's lasts for an event, so InnoDB can go on from row to row.
struct Cursor
{
  Engine engine;
  // The handler on which rnd_init has been called.
  handler *open;
  uint partition;
  bool is_on_row;

  void close();
};

} // namespace pkg

struct pkg_reader
{
  TABLE *table;
  pkg::Cursor &cursor;

  // Rows read, and not yet counted in performance_schema. The engines keep Handler_read_*.
  uint64_t reads= 0;
  int error= 0;

  void count_reads(bool server_counts_one);
};
