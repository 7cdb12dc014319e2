#include "common/vtable.h"

#include <dlfcn.h>
#include <link.h>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

uintptr_t page_start(uintptr_t address) { return address & -uintptr_t(getpagesize()); }

// Whether the loader protected the page after relocating it, as it does with vtables.
int protects(dl_phdr_info *object, size_t, void *slot)
{
  const uintptr_t address= reinterpret_cast<uintptr_t>(slot);
  for (int i= 0; i < object->dlpi_phnum; i++)
  {
    const auto &segment= object->dlpi_phdr[i];
    const uintptr_t start= object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO && address >= page_start(start) &&
        address < page_start(start + segment.p_memsz))
      return true;
  }
  return false;
}

} // namespace

bool pkg::overwrite(void **slot, void *value)
{
  static std::mutex one_writer;
  const std::lock_guard<std::mutex> lock(one_writer);

  void *page= reinterpret_cast<void *>(page_start(reinterpret_cast<uintptr_t>(slot)));
  const bool read_only= dl_iterate_phdr(protects, slot);
  if (read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE))
    return false;
  __atomic_store_n(slot, value, __ATOMIC_RELEASE);
  if (read_only)
    mprotect(page, getpagesize(), PROT_READ);
  return true;
}

bool pkg::is_mapped(const void *address)
{
  Dl_info library;
  return address && dladdr(address, &library);
}
