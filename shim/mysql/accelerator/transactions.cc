#include "mysql/accelerator/tracking.h"

#include <sql/mysqld.h>

#include "common/vtable.h"

namespace pkg
{
namespace
{

// Odd, so that it is no address.
uint64_t transaction_of(const XID *xid)
{
  const size_t length= xid->get_gtrid_length() + xid->get_bqual_length();
  return std::hash<std::string_view>()({xid->get_data(), length}) | 1;
}

// To a savepoint.
void report_ending(pkg_ending how, handlerton *engine, THD *thd, void *)
{
  accelerator->transaction_ends(pkg::transaction_of(thd), how, writing_since(thd, engine));
}

void report_ending(pkg_ending how, handlerton *engine, THD *thd, bool all)
{
  if (all || !thd->in_multi_stmt_transaction_mode())
    accelerator->transaction_ends(pkg::transaction_of(thd), how, 0);
  else if (how == PKG_ROLLBACK)
    report_ending(PKG_PARTIAL_ROLLBACK, engine, thd, nullptr);
}

void report_ending(pkg_ending how, handlerton *, XID *xid)
{
  accelerator->transaction_ends(transaction_of(xid), how, 0);
}

// The hook in one of the engine's functions that end a transaction.
template <auto slot, pkg_ending how> struct Ending;

template <typename Result, typename... Arguments,
          Result (*handlerton::*slot)(handlerton *, Arguments...), pkg_ending how>
struct Ending<slot, how>
{
  static inline Hook<Result(handlerton *, Arguments...)> hook;

  static Result call(handlerton *engine, Arguments... arguments)
  {
    report_ending(how, engine, arguments...);
    return hook.original(engine, arguments...);
  }

  static bool install(handlerton *engine)
  {
    return hook.install(reinterpret_cast<void **>(&(engine->*slot)), call);
  }
};

template <typename... Each> struct AllOf
{
  static bool install(handlerton *engine) { return (Each::install(engine) && ...); }
  static void remove() { (Each::hook.remove(), ...); }
};

using Endings=
    AllOf<Ending<&handlerton::commit, PKG_COMMIT>, Ending<&handlerton::rollback, PKG_ROLLBACK>,
          Ending<&handlerton::savepoint_rollback, PKG_PARTIAL_ROLLBACK>,
          Ending<&handlerton::commit_by_xid, PKG_COMMIT>,
          Ending<&handlerton::rollback_by_xid, PKG_ROLLBACK>>;

} // namespace

// Not the THD: while it reads the data dictionary, it runs a second transaction of its own.
uint64_t transaction_of(THD *thd)
{
  Transaction_ctx *transaction= thd->get_transaction();
  const XID_STATE *xa= transaction->xid_state();
  return xa->has_state(XID_STATE::XA_NOTR) ? uintptr_t(transaction) : transaction_of(xa->get_xid());
}

bool track_transactions(handlerton *innodb) { return Endings::install(innodb); }

void stop_tracking_transactions()
{
  // At shutdown, InnoDB's handlerton may have been freed before our turn.
  if (!connection_events_loop_aborted())
    Endings::remove();
}

} // namespace pkg
