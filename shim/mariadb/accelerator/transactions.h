// Reports to Rust the end of every InnoDB transaction.
#pragma once

#include "mariadb/server.h"

namespace pkg
{

uint64_t transaction_of(THD *thd);

bool track_transactions(handlerton *innodb);
void stop_tracking_transactions();

} // namespace pkg
