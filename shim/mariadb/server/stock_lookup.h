// How an applier without the plugin finds a row, as Rows_log_event::find_key chooses.
#pragma once

#include "mariadb/server/core.h"

#include "common/server/stock_lookup.h"

namespace pkg
{

inline pkg_stock_lookup lookup_by(const TABLE *table, uint index)
{
  const KEY &key= table->key_info[index];
  if (!table->s->keys_in_use.is_set(index))
    return PKG_BY_SCAN;
  if ((key.flags & (HA_NOSAME | HA_NULL_PART_KEY)) == HA_NOSAME)
    return PKG_BY_UNIQUE_INDEX;
  return table->file->index_flags(index, key.user_defined_key_parts - 1, true) & HA_READ_NEXT
             ? PKG_BY_WEAK_INDEX
             : PKG_BY_SCAN;
}

} // namespace pkg
