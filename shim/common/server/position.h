// A row's position: the number of its partition, then a place within that.
#pragma once

#include "pk_guard.h"

namespace pkg
{

// A row id, an integer primary key, a file offset, or the number of a MEMORY slot.
using Place= uint64_t;

constexpr int PLACE_BITS= 48;
constexpr Place NO_PLACE= UINT64_MAX;

// Sets the store of a table that is not InnoDB's apart from InnoDB's ids.
inline uint64_t store_of_definition(uint64_t definition) { return definition | uint64_t(1) << 63; }

inline bool fits(Place place) { return !(place >> PLACE_BITS); }
inline pkg_position position_of(unsigned partition, Place place)
{
  return pkg_position(partition) << PLACE_BITS | place;
}
inline unsigned partition_of(pkg_position position) { return unsigned(position >> PLACE_BITS); }
inline Place place_of(pkg_position position) { return position & ((Place(1) << PLACE_BITS) - 1); }

inline bool is_absence(int error)
{
  return error == HA_ERR_KEY_NOT_FOUND || error == HA_ERR_END_OF_FILE ||
         error == HA_ERR_RECORD_DELETED;
}

} // namespace pkg
