// A hook in the handler classes of those engines that turn out to need it.
#pragma once

#include "common/vtable.h"

namespace pkg
{

// Each vendor's engine_list.h has this: 0 or 1, for an engine that has two classes of handler.
inline size_t class_in_engine(handler *file);

// No other hook of ours may use the slot. Its owner lets one thread at a time install or remove.
template <auto method, typename Function> class Class_hook
{
public:
  explicit constexpr Class_hook(Function *replacement) : m_replacement(replacement) {}

  void install(handler *file)
  {
    Swap &swap= swap_of(file);
    void **slot= vtable_of(file) + slot_of(method);
    // An engine that was loaded again has the original back.
    if (slot == swap.slot && *slot != reinterpret_cast<void *>(swap.original))
      return;
    swap= {slot, reinterpret_cast<Function *>(*slot)};
    overwrite(slot, reinterpret_cast<void *>(m_replacement));
  }

  // For an engine that is loaded. An earlier one of its number may have left a slot that is gone.
  void remove(const handlerton *engine)
  {
    for (const Swap &swap : m_swaps[engine->slot % MOST_ENGINES])
      if (is_mapped(swap.slot) && *swap.slot == reinterpret_cast<void *>(m_replacement))
        overwrite(swap.slot, reinterpret_cast<void *>(swap.original));
  }

  template <typename... Arguments> auto original(handler *file, Arguments... arguments)
  {
    return swap_of(file).original(file, arguments...);
  }

private:
  static constexpr size_t MOST_ENGINES= 64;

  struct Swap
  {
    void **slot;
    Function *original;
  };

  Swap &swap_of(handler *file)
  {
    return m_swaps[file->ht->slot % MOST_ENGINES][class_in_engine(file)];
  }

  Function *const m_replacement;
  Swap m_swaps[MOST_ENGINES][2]{};
};

} // namespace pkg
