// The hooked slots of storage engines that both vendors have. Each vendor's server/hooks.h includes
// it.
#pragma once

#include <type_traits>

#include "common/chain.h"
#include "common/vtable.h"

namespace pkg::hooks
{

constexpr size_t MOST_ENGINES= 64, MOST_CLASSES= 63;

// Each vendor's hooks.h has this.
template <typename Action> void for_each_engine(Action action);

// A function pointer of each engine's handlerton.
template <auto member> class Engine_slot
{
public:
  using Function= std::remove_pointer_t<std::decay_t<decltype(std::declval<handlerton>().*member)>>;

  // The server tests some of these and then calls them, so one that is null gets `stand_in` for
  // good. Without that, it stays null.
  bool subscribe(Part part, Function *link, handlerton *engine, Function *stand_in= nullptr)
  {
    void **slot= reinterpret_cast<void **>(&(engine->*member));
    if (!*slot && stand_in)
      overwrite(slot, reinterpret_cast<void *>(stand_in));
    return *slot && of(engine).subscribe(part, link, slot, Chain::IN_ENGINE, engine);
  }

  Slot<Function> &of(const handlerton *engine) { return m_slots[engine->slot % MOST_ENGINES]; }

private:
  Slot<Function> m_slots[MOST_ENGINES];
};

// The classes of handler that have had a subscriber, and then a null. An engine that is installed
// again may get another number, and yet keep its vtable with our functions in it.
inline std::atomic<void **> handler_classes[MOST_CLASSES + 1];

[[gnu::noinline]] inline size_t search_classes(handler *file)
{
  void **const wanted= vtable_of_class(file);
  size_t number= 0;
  for (void **known; (known= handler_classes[number]) && known != wanted;)
    number++;
  return number;
}

// Each hooked write asks. The first class is InnoDB's on most servers.
inline size_t number_of_class(handler *file)
{
  const bool is_first= vtable_of(file) == handler_classes[0].load(std::memory_order_relaxed);
  return is_first ? 0 : search_classes(file);
}

// A virtual function of each engine's handler classes.
template <auto method> class Handler_slot;

template <typename Result, typename... Arguments, Result (handler::*method)(Arguments...)>
class Handler_slot<method>
{
public:
  using Function= Result(handler *, Arguments...);

  bool subscribe(Part part, Function *link, handler *file)
  {
    const auto lock= hold_subscriptions();
    const size_t number= number_of_class(file);
    if (number == MOST_CLASSES)
      return false;
    void **const vtable= handler_classes[number]= vtable_of_class(file);
    return m_slots[number].subscribe(part, link, vtable + slot_of(method),
                                     Chain::IN_CLASS_OF_ENGINE, file->ht);
  }

  bool has(Part part, handler *file)
  {
    // Another class may be given the free number at any moment.
    const size_t number= number_of_class(file);
    return m_slots[number].has(part) && handler_classes[number] == vtable_of_class(file);
  }

  Result pass(Part part, handler *file, Arguments... arguments)
  {
    return m_slots[number_of_class(file)].pass(part, file, arguments...);
  }

private:
  Slot<Function> m_slots[MOST_CLASSES + 1];
};

inline Engine_slot<&handlerton::create> create_handler;
inline Engine_slot<&handlerton::commit> commit;
inline Engine_slot<&handlerton::rollback> rollback;
inline Engine_slot<&handlerton::savepoint_rollback> savepoint_rollback;
inline Engine_slot<&handlerton::commit_by_xid> commit_by_xid;
inline Engine_slot<&handlerton::rollback_by_xid> rollback_by_xid;

inline Handler_slot<&handler::write_row> write_row;
inline Handler_slot<&handler::update_row> update_row;
inline Handler_slot<&handler::delete_row> delete_row;
inline Handler_slot<&handler::external_lock> external_lock;
inline Handler_slot<&handler::close> close;
inline Handler_slot<&handler::rename_table> rename_table;
inline Handler_slot<&handler::delete_table> delete_table;
inline Handler_slot<&handler::commit_inplace_alter_table> commit_inplace_alter_table;
inline Handler_slot<&handler::discard_or_import_tablespace> discard_or_import_tablespace;
inline Handler_slot<&handler::truncate> truncate;
inline Handler_slot<&handler::delete_all_rows> delete_all_rows;
inline Handler_slot<&handler::repair> repair;
inline Handler_slot<&handler::optimize> optimize;
inline Handler_slot<&handler::check_and_repair> check_and_repair;
inline Handler_slot<&handler::enable_indexes> enable_indexes;
inline Handler_slot<&handler::print_error> print_error;
inline Handler_slot<&handler::release_auto_increment> release_auto_increment;

// Calls `action` with each engine that is loaded, and with each that starts while the part is open.
template <Part part, void action(handlerton *)> bool for_every_engine()
{
  const auto start= [](auto *plugin)
  {
    const int error= start_engine.pass(part, plugin);
    if (!error)
      action(static_cast<handlerton *>(static_cast<st_plugin_int *>(plugin)->data));
    return error;
  };
  if (!start_engine.subscribe(part, start))
    return false;
  for_each_engine(action);
  return true;
}

// Takes all of the part's functions out of the server.
inline void close_part(Part part)
{
  Chain::close(part);
  for_each_engine([part](handlerton *engine) { Chain::leave_engine(part, engine); });
  Chain::forget_unloaded(part);
}

} // namespace pkg::hooks
