// The search for one row of a row event, as Rust sees it through pk_guard.h.
#pragma once

#include "mysql/accelerator/engines.h"

#include <sql/log_event.h>
#include <sql/rpl_rli.h>

namespace pkg
{

// Reads rows from a table. It lasts for an event, so InnoDB can go on from row to row.
struct Cursor
{
  Engine engine;
  // The handler on which rnd_init has been called.
  handler *open;
  uint partition;
  bool is_on_row;

  void close();
};

// Whether the event carries this column and the server compares it.
bool is_compared(const Rows_log_event *event, const Field *field);

} // namespace pkg

struct pkg_search
{
  Rows_log_event *event;
  const Relay_log_info *rli;
  TABLE *table;
  pkg::Cursor &cursor;

  const uchar *next_image= nullptr;
  // Rows read, and not yet counted in performance_schema. The engines keep Handler_read_*.
  uint64_t reads= 0;
  int error= 0;

  void count_reads(bool server_counts_one);
};
