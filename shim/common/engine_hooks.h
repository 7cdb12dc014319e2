// Hooks in the handler classes of storage engines. `Engine` lists those classes, and ends with
// OTHER.
#pragma once

#include <atomic>
#include <mutex>

#include "common/vtable.h"

namespace pkg
{

// A virtual function after which no position can be trusted. `report` gets the handler first.
template <auto engine, auto report, auto method> struct Rearrangement;

template <auto engine, auto report, typename Handler, typename Result, typename... Arguments,
          Result (Handler::*method)(Arguments...)>
struct Rearrangement<engine, report, method>
{
  static inline Hook<Result(Handler *, Arguments...)> hook;

  static Result call(Handler *file, Arguments... arguments)
  {
    report(file);
    return hook.original(file, arguments...);
  }
};

template <auto engine, auto report, auto... methods, typename Action>
bool for_each_rearrangement(Action act)
{
  return (act(Rearrangement<engine, report, methods>::hook, slot_of(methods),
              Rearrangement<engine, report, methods>::call) &&
          ...);
}

// Which classes are hooked. `Hooks::for_each(engine, act)` calls act(hook, slot, function) for each
// of an engine's hooks, as long as that returns true.
template <typename Engine, typename Hooks> class HookedClasses
{
public:
  void allow()
  {
    const std::lock_guard<std::mutex> lock(m_changing);
    m_is_allowed= true;
  }

  // The first time, it installs the engine's hooks and then calls `complete`, which may fail too.
  template <typename Complete> bool hook(Engine engine, void **vtable, Complete complete)
  {
    std::atomic<void **> &known= m_vtables[size_t(engine)];
    if (known.load(std::memory_order_acquire) == vtable)
      return true;

    const std::lock_guard<std::mutex> lock(m_changing);
    const auto install= [vtable](auto &hook, size_t slot, auto function)
    { return hook.install(vtable + slot, function); };
    if (m_is_allowed && !known && Hooks::for_each(engine, install) && complete())
      known= vtable;
    return known == vtable;
  }

  // From now on, hook() fails until allow() is called.
  void remove_all()
  {
    const std::lock_guard<std::mutex> lock(m_changing);
    m_is_allowed= false;
    for (size_t engine= 0; engine < size_t(Engine::OTHER); engine++)
    {
      m_vtables[engine]= nullptr;
      Hooks::for_each(Engine(engine), [](auto &hook, size_t, auto) { return hook.remove(), true; });
    }
  }

private:
  std::mutex m_changing;
  bool m_is_allowed= false;
  std::atomic<void **> m_vtables[size_t(Engine::OTHER)]= {};
};

} // namespace pkg
