// Reports to Rust every write to a watched table, and the end of every InnoDB transaction.
#pragma once

#include "mysql/accelerator/engines.h"

namespace pkg
{

extern const pkg_accelerator_callbacks *accelerator;

uint64_t transaction_of(THD *thd);

// Hooks the class of this handler, the first time. A server that applies no keyless row event is
// never hooked.
bool track_writes(Engine engine, handler *file);
void allow_tracking();
void stop_tracking();

bool track_transactions(handlerton *innodb);
void stop_tracking_transactions();

} // namespace pkg
