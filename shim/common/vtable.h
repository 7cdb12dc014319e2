// Hooks as swapped function pointers, under the Itanium C++ ABI.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace pkg
{

// Where a class's first virtual function stands in its exported `_ZTV` symbol: after the offset
// to the top of the object and the type information.
constexpr size_t VTABLE_HEADER= 2;

// The vtable slot of a virtual member function, as the compiler lays it out from the headers.
template <typename Member> size_t slot_of(Member member)
{
  struct
  {
    uintptr_t offset, adjustment;
  } parts;
  static_assert(sizeof parts == sizeof member);
  memcpy(&parts, &member, sizeof parts);
  // The flag for "virtual" is the low bit of one word or the other, by architecture.
  return parts.offset / sizeof(void *);
}

// In the exported `_ZTV` symbol of a class without virtual bases.
template <typename Member> void **slot_in(void **exported_vtable, Member member)
{
  return exported_vtable + VTABLE_HEADER + slot_of(member);
}

inline void **&vtable_of(void *object) { return *static_cast<void ***>(object); }

// Stores a pointer atomically, also into memory that the loader has made read-only.
bool overwrite(void **slot, void *value);

// Whether the address lies in a library that is still loaded.
bool is_mapped(const void *address);

// One swapped slot. The original stays callable after remove(), for calls in flight.
template <typename Function> class Hook
{
public:
  bool install(void **slot, Function *replacement)
  {
    if (m_slot)
      return true;
    original= reinterpret_cast<Function *>(*slot);
    m_replacement= reinterpret_cast<void *>(replacement);
    if (overwrite(slot, m_replacement))
      m_slot= slot;
    return m_slot;
  }

  // If another plugin has hooked the slot on top of ours, it calls us, so ours stays in place.
  void remove()
  {
    if (m_slot && *m_slot == m_replacement && overwrite(m_slot, reinterpret_cast<void *>(original)))
      m_slot= nullptr;
  }

  Function *original= nullptr;

private:
  void **m_slot= nullptr;
  void *m_replacement= nullptr;
};

// The same hooks in each of several classes.
template <template <void **> typename Hooks, void **...vtables> struct ForClasses
{
  static bool install() { return (Hooks<vtables>::install() && ...); }
  static void remove() { (Hooks<vtables>::remove(), ...); }
};

} // namespace pkg
