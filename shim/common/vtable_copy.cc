#include "common/vtable_copy.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <link.h>
#include <mutex>

#include "common/vtable.h"

namespace
{

constexpr size_t MOST_CLASSES= 48, MOST_SLOTS= 512;
// With room for the offsets of virtual bases, which stand before the usual header.
constexpr size_t HEADER= pkg::VTABLE_HEADER + 2;

struct Copy
{
  std::atomic<void **> original;
  void *first_override;
  void *words[HEADER + MOST_SLOTS];
};

Copy copies[MOST_CLASSES];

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

} // namespace

void **pkg::vtable_with(void **vtable, std::initializer_list<Override> overrides)
{
  const auto is_wanted= [&](const Copy &copy)
  { return copy.original == vtable && copy.first_override == overrides.begin()->function; };
  if (Copy *copy= std::find_if(copies, std::end(copies), is_wanted); copy != std::end(copies))
    return copy->words + HEADER;

  static std::mutex one_writer;
  const std::lock_guard<std::mutex> lock(one_writer);
  Copy *copy= std::find_if(copies, std::end(copies),
                           [&](const Copy &copy) { return !copy.original || is_wanted(copy); });
  if (copy == std::end(copies))
    return nullptr;
  if (!copy->original)
  {
    const size_t count= count_slots(vtable);
    if (count > MOST_SLOTS)
      return nullptr;
    std::copy(vtable - HEADER, vtable + count, copy->words);
    for (const Override &entry : overrides)
    {
      if (entry.slot >= count)
        return nullptr;
      copy->words[HEADER + entry.slot]= entry.function;
    }
    copy->first_override= overrides.begin()->function;
    copy->original= vtable;
  }
  return copy->words + HEADER;
}
