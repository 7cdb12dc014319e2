// Reports to Rust every write to a watched table, and the end of every InnoDB transaction.
#pragma once

namespace pkg
{

extern const pkg_accelerator_callbacks *accelerator;

// Each vendor's tracking.cc has these two.
uint64_t transaction_of(THD *thd);
bool subscribe_to_writes(Engine engine, handler *file);

// Only a key that the source lacks makes us index a table that has one. Until then, writes to such
// tables need not ask Rust. A table that gets or loses its primary key gets new stores.
inline std::atomic<bool> tracks_keyed;

inline bool may_be_watched(const handler *file)
{
  return file->table && (file->table_share->primary_key == MAX_KEY || tracks_keyed);
}

// The entry of the statement's table list for which a handler is locked or unlocked. There is none
// under LOCK TABLES, where statements take no lock that we would see, and leave their freed entries
// behind. UNLOCK TABLES clears the table's mark before it unlocks, and the session's list after.
inline const auto *locking_use_of(const handler *file, THD *thd)
{
  return thd->locked_tables_list.locked_tables() ? nullptr : file->table->pos_in_table_list;
}

// Hooks the class of this handler, the first time. A server that applies no keyless row event is
// never hooked. `close` is subscribed to last, so it tells that all are there.
inline bool track_writes(Engine engine, handler *file)
{
  if (file->table_share->primary_key != MAX_KEY && !tracks_keyed)
    tracks_keyed= true;
  if (hooks::close.has(ACCELERATOR, file))
    return true;
  const auto together= hold_subscriptions();
  return subscribe_to_writes(engine, file);
}

} // namespace pkg
