// Reports to Rust the end of every InnoDB transaction.
#pragma once

#include <string_view>

namespace pkg
{

// Each vendor's tracking.cc has this.
uint64_t writing_since(THD *thd);

inline const handlerton *tracked_engine;

// Odd, so that it is no address.
inline uint64_t transaction_named(std::string_view xid)
{
  return std::hash<std::string_view>()(xid) | 1;
}

// To a savepoint.
inline void report_ending(pkg_ending, THD *thd, void *)
{
  accelerator->transaction_ends(transaction_of(thd), PKG_PARTIAL_ROLLBACK, writing_since(thd));
}

inline void report_ending(pkg_ending how, THD *thd, bool all)
{
  if (all || !thd->in_multi_stmt_transaction_mode())
    accelerator->transaction_ends(transaction_of(thd), how, 0);
  else if (how == PKG_ROLLBACK)
    report_ending(how, thd, nullptr);
}

inline void report_ending(pkg_ending how, XID *xid)
{
  accelerator->transaction_ends(transaction_named(name_of(xid)), how, 0);
}

// Most versions pass the engine first.
template <typename... Arguments>
void report_ending(pkg_ending how, handlerton *, Arguments... arguments)
{
  report_ending(how, arguments...);
}

template <auto &slot, pkg_ending how> bool track_ending(handlerton *innodb)
{
  const auto end= [](auto... arguments)
  {
    report_ending(how, arguments...);
    return slot.of(tracked_engine).pass(ACCELERATOR, arguments...);
  };
  return slot.subscribe(ACCELERATOR, end, innodb);
}

inline bool track_transactions(handlerton *innodb)
{
  tracked_engine= innodb;
  return track_ending<hooks::commit, PKG_COMMIT>(innodb) &&
         track_ending<hooks::rollback, PKG_ROLLBACK>(innodb) &&
         track_ending<hooks::savepoint_rollback, PKG_PARTIAL_ROLLBACK>(innodb) &&
         track_ending<hooks::commit_by_xid, PKG_COMMIT>(innodb) &&
         track_ending<hooks::rollback_by_xid, PKG_ROLLBACK>(innodb);
}

} // namespace pkg
