// The search for one row of a row event, as Rust sees it through pk_guard.h.
#pragma once

#include "mariadb/accelerator/reader.h"

#include <log_event.h>
#include <rpl_rli.h>

namespace pkg
{

class SavedBitmap
{
public:
  explicit SavedBitmap(MY_BITMAP *bitmap) : m_bitmap(bitmap)
  {
    memcpy(m_saved, m_bitmap->bitmap, bitmap_buffer_size(m_bitmap->n_bits));
  }

  void restore() { memcpy(m_bitmap->bitmap, m_saved, bitmap_buffer_size(m_bitmap->n_bits)); }

private:
  MY_BITMAP *m_bitmap;
  uchar m_saved[bitmap_buffer_size(MAX_FIELDS + 64)];
};

// Restores the server's notes of which columns are unpacked and read, which decide how it compares.
class SuppliedColumns
{
public:
#if PKG_COMPARES_SUPPLIED_COLUMNS
  explicit SuppliedColumns(TABLE *table)
      : m_unpacked(&table->has_value_set), m_read(table->read_set)
  {
  }

  void restore()
  {
    m_unpacked.restore();
    m_read.restore();
  }

private:
  SavedBitmap m_unpacked, m_read;
#else
  explicit SuppliedColumns(TABLE *) {}
  void restore() {}
#endif
};

// Whether the event carries this column and record_compare looks at it.
bool is_compared(const Rows_log_event *event, const Field *field);

} // namespace pkg

struct pkg_search : pkg_reader
{
  Rows_log_event *event;
  rpl_group_info *rgi;
  // The index that the server would have used.
  const KEY *key;

  const uchar *next_image= nullptr;
  bool was_stopped= false;
};
