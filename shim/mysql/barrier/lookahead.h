// Reads on in the relay log, past the GTID event that the coordinator has just read.
#pragma once

#include "mysql/barrier/statement.h"

#include <memory>

namespace pkg::barrier
{

struct Lookahead
{
  std::unique_ptr<Query_log_event> statement;
  // With neither, the group does not begin with DDL, or was cut short and will come again.
  bool has_failed;
};

// It waits for the receiver. The caller holds none of the channel's locks.
Lookahead first_statement(THD *thd);

} // namespace pkg::barrier
