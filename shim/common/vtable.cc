#include "common/vtable.h"

#include <algorithm>
#include <atomic>
#include <bitset>
#include <iterator>
#include <link.h>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace
{

constexpr size_t MOST_COPIES= 48, MOST_SLOTS= 512;
// With room for the offsets of virtual bases, which stand before the usual header.
constexpr size_t HEADER= pkg::VTABLE_HEADER + 2;

struct Copy
{
  std::atomic<void **> original;
  void *first_override;
  std::bitset<MOST_SLOTS> follows;
  void *words[HEADER + MOST_SLOTS];

  void **slots() { return words + HEADER; }
};

Copy copies[MOST_COPIES];
std::mutex one_writer;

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

int has_code_at(dl_phdr_info *object, size_t, void *pointer)
{
  const uintptr_t address= reinterpret_cast<uintptr_t>(pointer) - object->dlpi_addr;
  return std::any_of(object->dlpi_phdr, object->dlpi_phdr + object->dlpi_phnum,
                     [address](const auto &segment)
                     {
                       return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
                              address - segment.p_vaddr < segment.p_memsz;
                     });
}

// A vtable has no length, and most handler classes are private. It ends where the functions do.
size_t count_slots(void **vtable)
{
  size_t count= 0;
  while (count <= MOST_SLOTS && dl_iterate_phdr(has_code_at, vtable[count]))
    count++;
  return count;
}

void store_and_follow(void **slot, void *value)
{
  __atomic_store_n(slot, value, __ATOMIC_RELEASE);
  for (Copy &copy : copies)
    if (const size_t number= (uintptr_t(slot) - uintptr_t(copy.original.load())) / sizeof slot;
        number < MOST_SLOTS && copy.follows[number])
      store_and_follow(copy.slots() + number, value);
}

} // namespace

bool pkg::overwrite(void **slot, void *value)
{
  const std::lock_guard<std::mutex> lock(one_writer);
  void *page= reinterpret_cast<void *>(page_start(reinterpret_cast<uintptr_t>(slot)));
  const bool read_only= dl_iterate_phdr(protects, slot);
  if (read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE))
    return false;
  store_and_follow(slot, value);
  if (read_only)
    mprotect(page, getpagesize(), PROT_READ);
  return true;
}

void **pkg::vtable_of_class(void *object)
{
  void **vtable= vtable_of(object);
  for (size_t offset; (offset= uintptr_t(vtable) - uintptr_t(copies)) < sizeof copies;)
    vtable= copies[offset / sizeof(Copy)].original;
  return vtable;
}

void **pkg::vtable_with(void **vtable, std::initializer_list<Override> overrides)
{
  const auto is_wanted= [&](Copy &copy)
  {
    return (copy.original == vtable || copy.slots() == vtable) &&
           copy.first_override == overrides.begin()->function;
  };
  if (Copy *copy= std::find_if(copies, std::end(copies), is_wanted); copy != std::end(copies))
    return copy->slots();

  const std::lock_guard<std::mutex> lock(one_writer);
  Copy *copy= std::find_if(copies, std::end(copies),
                           [&](Copy &copy) { return !copy.original || is_wanted(copy); });
  if (copy == std::end(copies))
    return nullptr;
  if (!copy->original)
  {
    const size_t count= count_slots(vtable);
    const auto is_beyond= [count](const Override &entry) { return entry.slot >= count; };
    if (count > MOST_SLOTS || std::any_of(overrides.begin(), overrides.end(), is_beyond))
      return nullptr;
    std::copy(vtable - HEADER, vtable + count, copy->words);
    copy->follows= ~copy->follows.reset() >> (MOST_SLOTS - count);
    for (const Override &entry : overrides)
    {
      copy->slots()[entry.slot]= entry.function;
      copy->follows[entry.slot]= false;
    }
    copy->first_override= overrides.begin()->function;
    copy->original= vtable;
  }
  return copy->slots();
}
