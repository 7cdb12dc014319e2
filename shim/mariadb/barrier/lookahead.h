// Reads on in the relay log, past the GTID event that the SQL thread has just read.
#pragma once

#include "mariadb/barrier/statement.h"

#include <memory>

namespace pkg::barrier
{

struct Lookahead
{
  std::unique_ptr<Query_log_event> statement;
  // With neither, the group has no statement, or was cut short and will come again.
  bool has_failed;
};

// It waits for the receiver. The caller holds none of the channel's locks.
Lookahead first_statement(THD *thd);

} // namespace pkg::barrier
