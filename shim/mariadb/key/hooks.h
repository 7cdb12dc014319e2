// The hooks for tables with a generated key. Those on statements wait until such a table is
// opened. The listings often open none, so theirs are always there.
#pragma once

#include "mariadb/server.h"

#include "common/key_column.h"
#include "common/vtable.h"

namespace pkg::key
{

inline bool may_be_null(const Field *field) { return field->real_maybe_null(); }

template <typename Item> Item *allocate(THD *thd, size_t count)
{
  return static_cast<Item *>(alloc_root(thd->mem_root, count * sizeof(Item)));
}

// The place of a key of either format, or the number of columns.
uint place_of_key(const TABLE_SHARE *share);

void hook_insert_ids(handler *file);
void unhook_insert_ids();
void hook_listings();
void hook_show_create(handler *file);
void unhook_listings();

// These act on the current statement, whose tables are open and not yet locked.
void prepare_load(THD *thd);
void prepare_show_create(THD *thd);
bool refuses_row_events(THD *thd);

} // namespace pkg::key
