// Where Aria puts a new row, which its handler tells nobody. Only aria.cc sees Aria's headers.
#pragma once

#include "mariadb/server/core.h"

#include "common/server/position.h"

namespace pkg::aria
{

// These stand around a write_row. The second gives NO_PLACE if the place did not show.
void begin_insertion(handler *file);
Place end_insertion(handler *file);

} // namespace pkg::aria
