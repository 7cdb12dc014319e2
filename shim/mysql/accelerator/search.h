// The search for one row of a row event, as Rust sees it through pk_guard.h.
#pragma once

#include "mysql/accelerator/reader.h"

#include <sql/log_event.h>
#include <sql/rpl_rli.h>

namespace pkg
{

// Whether the event carries this column and the server compares it.
bool is_compared(const Rows_log_event *event, const Field *field);

} // namespace pkg

struct pkg_search : pkg_reader
{
  Rows_log_event *event;
  const Relay_log_info *rli;

  const uchar *next_image= nullptr;
};
