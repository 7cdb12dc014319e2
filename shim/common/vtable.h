// Virtual functions under the Itanium C++ ABI: where they stand, and changing them for one object.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <utility>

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

// Also while the object has an override.
void **vtable_of_class(void *object);

// Stores a pointer atomically, also into memory that the loader has made read-only. The copies of a
// vtable follow.
bool overwrite(void **slot, void *value);

struct Override
{
  template <typename Member, typename Function>
  Override(Member member, Function *ours)
      : slot(slot_of(member)), function(reinterpret_cast<void *>(ours))
  {
  }

  size_t slot;
  void *function;
};

// One copy for each vtable and set of overrides, kept for good. Its other slots follow the class's
// as those are hooked. A copy that has these overrides is returned as it is. Null if there is no
// room.
void **vtable_with(void **vtable, std::initializer_list<Override> overrides);

// While it lives, the object has this vtable. With null, nothing changes.
class Using_vtable
{
public:
  Using_vtable(void *object, void **vtable)
      : m_object(vtable ? object : nullptr),
        m_before(vtable ? std::exchange(vtable_of(object), vtable) : nullptr)
  {
  }
  Using_vtable(void *object, std::initializer_list<Override> overrides)
      : Using_vtable(object, vtable_with(vtable_of(object), overrides))
  {
  }
  Using_vtable(const Using_vtable &)= delete;
  ~Using_vtable() { put_back(); }

  explicit operator bool() const { return m_object; }

  void put_back()
  {
    if (m_object)
      vtable_of(std::exchange(m_object, nullptr))= m_before;
  }

private:
  void *m_object;
  void **const m_before;
};

} // namespace pkg
