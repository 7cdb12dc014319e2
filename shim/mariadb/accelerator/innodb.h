// What the handler interface does not tell about InnoDB. Only innodb.cc sees its headers.
#pragma once

#include "mariadb/server.h"

namespace pkg::innodb
{

// Whether InnoDB's structures are laid out as our headers say. The handler is locked, and the
// functions below may be called only if so.
bool is_recognized(handler *file, THD *thd);

// Adds the transactions that hold a lock on this table or partition.
void add_writers(handler *file, pkg_writers &writers);

// When the session's transaction began, or 0 if it has changed no row.
uint64_t writing_since(THD *thd, const handlerton *engine);

// While it lives, a locking read passes over a row that is locked, takes no gap lock, and can be
// undone by unlock_row.
class Gentle_locking
{
public:
  explicit Gentle_locking(handler *file);
  ~Gentle_locking();
  Gentle_locking(const Gentle_locking &)= delete;

private:
  handler *const m_file;
  const unsigned m_isolation;
  const bool m_skipped_locked;
};

} // namespace pkg::innodb
