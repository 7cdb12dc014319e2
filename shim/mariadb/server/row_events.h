// The classes of the events that change rows.
#pragma once

#include "common/vtable.h"

extern void *WRITE_VTABLE[] asm("_ZTV20Write_rows_log_event");
extern void *COMPRESSED_WRITE_VTABLE[] asm("_ZTV31Write_rows_compressed_log_event");
extern void *UPDATE_VTABLE[] asm("_ZTV21Update_rows_log_event");
extern void *DELETE_VTABLE[] asm("_ZTV21Delete_rows_log_event");
extern void *COMPRESSED_UPDATE_VTABLE[] asm("_ZTV32Update_rows_compressed_log_event");
extern void *COMPRESSED_DELETE_VTABLE[] asm("_ZTV32Delete_rows_compressed_log_event");

namespace pkg
{

// `Hooks<vtable>::install()` subscribes to the slots of one class.
template <template <void **> typename Hooks, void **...vtables> struct ForClasses
{
  static bool install() { return (Hooks<vtables>::install() && ...); }
};

// Those that update and delete.
template <template <void **> typename Hooks>
using ForRowEvents= ForClasses<Hooks, UPDATE_VTABLE, DELETE_VTABLE, COMPRESSED_UPDATE_VTABLE,
                               COMPRESSED_DELETE_VTABLE>;

template <template <void **> typename Hooks>
using ForAllRowEvents=
    ForClasses<Hooks, WRITE_VTABLE, UPDATE_VTABLE, DELETE_VTABLE, COMPRESSED_WRITE_VTABLE,
               COMPRESSED_UPDATE_VTABLE, COMPRESSED_DELETE_VTABLE>;

} // namespace pkg
