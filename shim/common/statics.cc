#include "pk_guard.h"

// The recipe moves the shim's .init_array here. The linker defines the bounds, if there is any.
using Constructor= void (*)();
extern "C" __attribute__((weak, visibility("hidden"))) Constructor __start_pkg_constructors[],
    __stop_pkg_constructors[];

void pkg_construct_statics(void)
{
  for (Constructor *next= __start_pkg_constructors; next != __stop_pkg_constructors; next++)
    (*next)();
}
