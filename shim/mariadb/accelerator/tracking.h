// Reports to Rust every write to a watched table.
#pragma once

#include "mariadb/accelerator/engines.h"

namespace pkg
{

extern const pkg_accelerator_callbacks *accelerator;

// Hooks the engine of this handler, the first time. A server that applies no keyless row event is
// never hooked.
bool track_writes(Engine engine, handler *file);
void allow_tracking();
void stop_tracking();

} // namespace pkg
