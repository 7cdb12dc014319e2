// The classes of the events that change rows.
#pragma once

#include <algorithm>
#include <typeinfo>

#include <sql/log_event.h>

#include "common/vtable.h"

extern void *WRITE_VTABLE[] asm("_ZTV20Write_rows_log_event");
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

template <typename Event, typename Member> void **slot_of_event(Member member)
{
  return slot_of_event<Event>(std::is_same_v<Event, Write_rows_log_event>    ? WRITE_VTABLE
                              : std::is_same_v<Event, Update_rows_log_event> ? UPDATE_VTABLE
                                                                             : DELETE_VTABLE,
                              member);
}

// For a hook on do_before_row_operations. The server ignores what that returns, but fails an event
// that has no way to find its rows.
inline int refuse_event(Rows_log_event *event)
{
  event->row_operations_scan_and_key_teardown(0);
  return HA_ERR_CORRUPT_EVENT;
}

} // namespace pkg
