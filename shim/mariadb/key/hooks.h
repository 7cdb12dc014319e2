// The hooks for tables with a generated key. Those on statements wait until such a table is
// opened. The listings often open none, so theirs are always there.
#pragma once

#include "mariadb/server/hooks.h"

#include "common/key/column.h"

namespace pkg::key
{

// The place of a key of either format, or the number of columns.
uint place_of_key(const TABLE_SHARE *share);

void hook_insert_ids(handler *file);
bool hook_listings();
void hook_show_create(handler *file);

// These act on the current statement, whose tables are open and not yet locked.
void prepare_load(THD *thd);
void prepare_show_create(THD *thd);
bool refuses_row_events(THD *thd);

} // namespace pkg::key
