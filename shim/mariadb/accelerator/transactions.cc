#include "mariadb/accelerator/transactions.h"

#include <string_view>

#include "common/vtable.h"
#include "mariadb/accelerator/innodb.h"
#include "mariadb/accelerator/tracking.h"

namespace pkg
{
namespace
{

// Odd, so that it is no address.
uint64_t transaction_of(const XID *xid)
{
  const std::string_view name(xid->data, size_t(xid->gtrid_length + xid->bqual_length));
  return std::hash<std::string_view>()(name) | 1;
}

bool is_whole_transaction(THD *thd, bool all)
{
  return all || !thd->in_multi_stmt_transaction_mode();
}

const handlerton *tracked_engine;

void report_partial_rollback(THD *thd)
{
  accelerator->transaction_ends(pkg::transaction_of(thd), PKG_PARTIAL_ROLLBACK,
                                innodb::writing_since(thd, tracked_engine));
}

Hook<std::remove_pointer_t<decltype(handlerton::commit)>> commit_hook, rollback_hook;
Hook<std::remove_pointer_t<decltype(handlerton::savepoint_rollback)>> savepoint_hook;
Hook<std::remove_pointer_t<decltype(handlerton::commit_by_xid)>> xa_commit_hook, xa_rollback_hook;

int commit(PKG_ENGINE_PARAMETER THD *thd, bool all)
{
  if (is_whole_transaction(thd, all))
    accelerator->transaction_ends(pkg::transaction_of(thd), PKG_COMMIT, 0);
  return commit_hook.original(PKG_ENGINE_ARGUMENT thd, all);
}

int rollback(PKG_ENGINE_PARAMETER THD *thd, bool all)
{
  if (is_whole_transaction(thd, all))
    accelerator->transaction_ends(pkg::transaction_of(thd), PKG_ROLLBACK, 0);
  else
    report_partial_rollback(thd);
  return rollback_hook.original(PKG_ENGINE_ARGUMENT thd, all);
}

int rollback_to_savepoint(PKG_ENGINE_PARAMETER THD *thd, void *savepoint)
{
  report_partial_rollback(thd);
  return savepoint_hook.original(PKG_ENGINE_ARGUMENT thd, savepoint);
}

int xa_commit(PKG_ENGINE_PARAMETER XID *xid)
{
  accelerator->transaction_ends(transaction_of(xid), PKG_COMMIT, 0);
  return xa_commit_hook.original(PKG_ENGINE_ARGUMENT xid);
}

int xa_rollback(PKG_ENGINE_PARAMETER XID *xid)
{
  accelerator->transaction_ends(transaction_of(xid), PKG_ROLLBACK, 0);
  return xa_rollback_hook.original(PKG_ENGINE_ARGUMENT xid);
}

template <typename Function> bool install(Hook<Function> &hook, Function *&slot, Function *ours)
{
  return hook.install(reinterpret_cast<void **>(&slot), ours);
}

} // namespace

// Not the THD: while it reads statistics or routines, it runs a second transaction of its own.
uint64_t transaction_of(THD *thd)
{
  const XID_STATE &xa= thd->transaction->xid_state;
  return xa.is_explicit_XA() ? transaction_of(xa.get_xid()) : uintptr_t(thd->transaction);
}

bool track_transactions(handlerton *innodb)
{
  tracked_engine= innodb;
  return install(commit_hook, innodb->commit, commit) &&
         install(rollback_hook, innodb->rollback, rollback) &&
         install(savepoint_hook, innodb->savepoint_rollback, rollback_to_savepoint) &&
         install(xa_commit_hook, innodb->commit_by_xid, xa_commit) &&
         install(xa_rollback_hook, innodb->rollback_by_xid, xa_rollback);
}

void stop_tracking_transactions()
{
  // At shutdown, InnoDB's handlerton may have been freed before our turn.
  if (abort_loop)
    return;
  commit_hook.remove();
  rollback_hook.remove();
  savepoint_hook.remove();
  xa_commit_hook.remove();
  xa_rollback_hook.remove();
}

} // namespace pkg
