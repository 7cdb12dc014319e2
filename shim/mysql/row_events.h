// The classes of the events that update and delete rows.
#pragma once

#include <algorithm>
#include <typeinfo>

#include "common/vtable.h"

extern void *UPDATE_VTABLE[] asm("_ZTV21Update_rows_log_event");
extern void *DELETE_VTABLE[] asm("_ZTV21Delete_rows_log_event");

namespace pkg
{

// With virtual bases a vtable's header is longer, but it always ends with the type information.
// Null if that is not found.
template <typename Event, typename Member> void **slot_of_event(void **vtable, Member member)
{
  void **const limit= vtable + 2 * VTABLE_HEADER;
  void **type= std::find(vtable, limit, &typeid(Event));
  return type == limit ? nullptr : type + 1 + slot_of(member);
}

} // namespace pkg
