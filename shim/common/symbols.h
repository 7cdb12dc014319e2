// Questions to the dynamic loader about what the server exports.
#pragma once

#include <dlfcn.h>
#include <link.h>

namespace pkg
{

// Whether the server gives this object of its own the size that our headers do.
template <typename T> bool has_our_size(const T &exported)
{
  Dl_info object;
  void *symbol= nullptr;
  return dladdr1(&exported, &object, &symbol, RTLD_DL_SYMENT) && symbol &&
         static_cast<const ElfW(Sym) *>(symbol)->st_size == sizeof(T);
}

} // namespace pkg
