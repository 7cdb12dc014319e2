// A hooked slot, and the parts that have subscribed to it.
//
// The slot holds the first part's function. Each function passes the call on to the next part's,
// and the last to the server's own. With no subscriber, the slot is as the server made it.
#pragma once

#include <atomic>
#include <mutex>

namespace pkg
{

// The order in which the parts see a call. The barrier comes after the accelerator, which would
// otherwise have taken over a row event that the barrier then refuses.
enum Part
{
  GUARD,
  GENERATED_KEY,
  BRAKE,
  ACCELERATOR,
  LOOKAHEAD,
  BARRIER,
  INVENTORY,
  PARTS
};

// A part can subscribe from this call until it is closed.
void open_part(Part part);

// While it lives, nobody else subscribes and no part is closed. Take no lock of the server's under
// it.
std::unique_lock<std::recursive_mutex> hold_subscriptions();

class Chain
{
public:
  enum Lifetime
  {
    OF_SERVER,
    // The slot goes when its engine is unloaded, and the engine may come back at the same address.
    IN_CLASS_OF_ENGINE,
    IN_ENGINE
  };

  // A second time, it does nothing.
  bool subscribe(Part part, void *link, void **slot, Lifetime lifetime= OF_SERVER,
                 const void *engine= nullptr);
  bool has(Part part) const { return m_links[part]; }

  // It stays callable after the part has left, for calls in flight.
  void *next(Part part) const { return m_next[part].load(std::memory_order_acquire); }

  // These three close a part: in the server's own slots, in those of each engine that is loaded,
  // and in those of the engines that are gone.
  static void close(Part part);
  static void leave_engine(Part part, const void *engine);
  static void forget_unloaded(Part part);

private:
  bool relink();

  void **m_slot= nullptr;
  const void *m_engine= nullptr;
  Lifetime m_lifetime= OF_SERVER;
  // What the server had put into the slot, and what we have.
  void *m_original= nullptr, *m_head= nullptr;
  std::atomic<void *> m_links[PARTS]= {}, m_next[PARTS]= {};
  // All that have ever had a subscriber are listed.
  Chain *m_next_listed= nullptr;
};

template <typename Function> class Slot;

template <typename Result, typename... Arguments> class Slot<Result(Arguments...)>
{
public:
  using Function= Result(Arguments...);

  constexpr Slot()= default;
  // For a slot that can be found without an object.
  constexpr explicit Slot(void **(*locate)()) : m_locate(locate) {}

  bool subscribe(Part part, Function *link) { return subscribe(part, link, m_locate()); }

  template <typename... Place> bool subscribe(Part part, Function *link, void **slot, Place... more)
  {
    return m_chain.subscribe(part, reinterpret_cast<void *>(link), slot, more...);
  }

  bool has(Part part) const { return m_chain.has(part); }
  Function *next(Part part) const { return reinterpret_cast<Function *>(m_chain.next(part)); }
  Result pass(Part part, Arguments... arguments) const { return next(part)(arguments...); }

private:
  void **(*m_locate)()= nullptr;
  Chain m_chain;
};

} // namespace pkg
