// The hooks for writes to tables that have a generated key. The server makes the values itself.
#pragma once

#include "mariadb/server.h"

#include "common/key_column.h"
#include "common/vtable.h"

namespace pkg::key
{

inline bool may_be_null(const Field *field) { return field->real_maybe_null(); }

// The column of format 2, also while the fix is filling it, or null.
inline Field *column_of(const TABLE *table)
{
  const TABLE_SHARE *share= table->s;
  for (uint i= share->visible_fields < share->fields ? share->fields : 0; i--;)
    if (table->field[i]->invisible == INVISIBLE_USER && is_marker(table->field[i]->comment))
      return table->field[i];
  return nullptr;
}

bool hook_statements();
void unhook_statements();
bool hook_applier();
void unhook_applier();
bool hook_listings();
void unhook_listings();

// These two act on the current statement, whose tables are open and not yet locked.
void prepare_load(THD *thd);
void prepare_fill(THD *thd);

void hasten_default(Field *key);

bool is_being_filled(const TABLE *table);

} // namespace pkg::key
