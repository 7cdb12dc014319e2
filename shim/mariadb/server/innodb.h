// What the handler interface does not tell about InnoDB. Only innodb.cc sees its headers.
#pragma once

#include "mariadb/server/core.h"

namespace pkg::innodb
{

// Whether InnoDB's structures are laid out as our headers say. The handler is locked, and the
// functions below may be called only if so.
bool is_recognized(handler *file, THD *thd);

// The id of the handler's table or partition, or 0 if it is not open. It needs no lock.
uint64_t store_of(const handler *file);

// Whether a load into an empty table may be holding rows back, where no read finds them.
bool may_hide_rows(handler *file);

// Adds the transactions that hold a lock on this table or partition.
void add_writers(handler *file, pkg_writers &writers);

// When the session's transaction began, or 0 if it has changed no row.
uint64_t writing_since(THD *thd, const handlerton *engine);

// As index_next, for a read that takes no locks. It passes the rows that are taken, and counts
// them.
int read_past(handler *file, uchar *record, uint partition, pkg_row_taker taker, uint64_t &taken);

// About how many rows have this value in the index, or 0 if InnoDB cannot tell. It reads no row,
// and leaves the handler's own search as it is.
uint64_t count_equal(handler *file, uint index, const key_range &value);

// Whether even a gentle read could wait. Where InnoDB cannot pass over a locked row, that is
// whenever another transaction has locks in the table.
bool might_wait(handler *file);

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
