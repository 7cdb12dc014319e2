// Changing the virtual functions of one object, by pointing it at a copy of its class's vtable.
#pragma once

#include <cstddef>
#include <initializer_list>

namespace pkg
{

struct Override
{
  size_t slot;
  void *function;
};

// One copy per class and set of overrides, kept for good. It holds the class's other slots as they
// were when it was first asked for. Null if there is no room.
void **vtable_with(void **vtable, std::initializer_list<Override> overrides);

} // namespace pkg
