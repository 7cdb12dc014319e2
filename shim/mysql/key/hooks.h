// The hooks for writes to tables that have a generated key.
//
// The key is an AUTO_INCREMENT, so that a server without the plugin fills it. Here each row has its
// value before the engine looks, so the counter is never used and the application learns of no id.
#pragma once

#include "mysql/server.h"

#include <sql/sql_lex.h>

#include "common/key_column.h"
#include "common/vtable.h"

namespace pkg::key
{

inline bool may_be_null(const Field *field) { return field->is_nullable(); }

inline bool is_key(const Field *field)
{
  return field->is_hidden_by_user() && is_marker(field->comment) &&
         field->type() == MYSQL_TYPE_LONGLONG;
}

// The column of format 2, also while the fix is filling it, or null.
inline Field *column_of(const TABLE *table)
{
  if (!table)
    return nullptr;
  Field *counter= table->found_next_number_field;
  if (counter && is_key(counter))
    return counter;
  // Most tables stop here: beside a user's primary key, ours is a column with a computed default.
  const bool may_be_unfinished=
      table->s->primary_key == MAX_KEY || (counter && counter->is_hidden());
  for (Field **field= may_be_unfinished ? table->field : table->gen_def_fields_ptr; field && *field;
       field++)
    if (is_key(*field))
      return *field;
  return nullptr;
}

inline const Field *field_of(Item *item)
{
  item= item->real_item();
  return item->type() == Item::FIELD_ITEM ? static_cast<Item_field *>(item)->field : nullptr;
}

bool hook_writes();
void unhook_writes();
bool hook_fix();
void unhook_fix();
bool hook_applier();
void unhook_applier();
bool hook_listings();
void unhook_listings();

// Takes a key out of the OK packet of the statement that has just inserted rows.
void hide_insert_id(THD *thd);

// For the current LOAD DATA, as it locks this table.
void prepare_load(THD *thd, TABLE *table);
// The surplus field of the line that is being loaded into this table. It may be empty.
pkg_text loaded_field(const TABLE *table);

bool is_being_filled(const TABLE *table);

} // namespace pkg::key
