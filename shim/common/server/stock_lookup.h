// The best way that an applier without the plugin has to find a table's rows.
#pragma once

#include <algorithm>

namespace pkg
{

// Each vendor's stock_lookup.h has this.
inline pkg_stock_lookup lookup_by(const TABLE *table, uint index);

inline pkg_stock_lookup lookup_of(const TABLE *table)
{
  pkg_stock_lookup best= PKG_BY_SCAN;
  for (uint index= 0; index < table->s->keys; index++)
    best= std::min(best, lookup_by(table, index));
  return best;
}

} // namespace pkg
