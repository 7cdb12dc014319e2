#include "common/chain.h"

#include <dlfcn.h>

#include "common/vtable.h"

namespace pkg
{
namespace
{

std::recursive_mutex subscribing;
bool is_open[PARTS];
Chain *first_listed;

bool is_mapped(const void *address)
{
  Dl_info library;
  return dladdr(address, &library);
}

} // namespace

std::unique_lock<std::recursive_mutex> hold_subscriptions()
{
  return std::unique_lock<std::recursive_mutex>(subscribing);
}

void open_part(Part part)
{
  const auto lock= hold_subscriptions();
  is_open[part]= true;
}

bool Chain::subscribe(Part part, void *link, void **slot, Lifetime lifetime, const void *engine)
{
  const auto lock= hold_subscriptions();
  if (!is_open[part] || !slot)
    return false;
  if (!m_slot)
    m_next_listed= std::exchange(first_listed, this);
  // Otherwise the slot holds our head, or another plugin's hook that calls it.
  if (slot != m_slot || m_head == m_original || *slot == m_original ||
      (lifetime == IN_ENGINE && *slot != m_head))
  {
    m_slot= slot;
    m_original= m_head= *slot;
    for (auto &other : m_links)
      other= nullptr;
  }
  m_engine= engine;
  m_lifetime= lifetime;
  m_links[part]= link;
  if (relink())
    return true;
  m_links[part]= nullptr;
  relink();
  return false;
}

// From the last part to the first, so that a function can be reached only once it has its
// successor.
bool Chain::relink()
{
  void *next= m_original;
  for (size_t part= PARTS; part--;)
  {
    m_next[part]= next;
    if (m_links[part])
      next= m_links[part];
  }
  // Another plugin that has hooked the slot on top of ours goes on calling the old head.
  if (next != m_head && *m_slot == m_head && overwrite(m_slot, next))
    m_head= next;
  return next == m_head;
}

void Chain::close(Part part)
{
  const auto lock= hold_subscriptions();
  is_open[part]= false;
  leave_engine(part, nullptr);
}

void Chain::leave_engine(Part part, const void *engine)
{
  const auto lock= hold_subscriptions();
  for (Chain *chain= first_listed; chain; chain= chain->m_next_listed)
    if (chain->m_engine == engine && chain->has(part) &&
        (chain->m_lifetime != IN_CLASS_OF_ENGINE || is_mapped(chain->m_slot)))
    {
      chain->m_links[part]= nullptr;
      chain->relink();
    }
}

// If the engine's library has stayed, the slot keeps our head, which `subscribe` will recognise.
void Chain::forget_unloaded(Part part)
{
  const auto lock= hold_subscriptions();
  for (Chain *chain= first_listed; chain; chain= chain->m_next_listed)
    chain->m_links[part]= nullptr;
}

} // namespace pkg
