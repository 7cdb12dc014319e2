// What both vendors' hooks for generated keys share. Include it after the server's headers.
#pragma once

#include <cstring>

#include "common/position.h"

namespace pkg::key
{

// Set at the first install, and valid for good.
extern const pkg_key_callbacks *rust;

// Each vendor's hooks.h has this.
inline bool may_be_null(const Field *field);

inline bool is_same(const LEX_CSTRING &string, pkg_text ours)
{
  return string.length == ours.length && !memcmp(string.str, ours.data, ours.length);
}

inline bool is_marker(const LEX_CSTRING &comment) { return rust && is_same(comment, rust->marker); }

inline bool is_hidden_from(THD *thd)
{
  const auto &own= thd->variables;
  return rust->hides_key(session_of(thd),
                         {own.net_wait_timeout, bool(own.sql_mode & MODE_STRICT_ALL_TABLES),
                          bool(own.sql_mode & MODE_NO_AUTO_VALUE_ON_ZERO)});
}

// Where the session's last batch of the fix stopped. It only saves time: rows that a scan has
// passed by are found through an index afterwards.
struct Bookmark
{
  uint64_t session, definition;
  uint partition;
  Place place;
  bool is_reached;

  void begin_batch(uint64_t own_session, uint64_t own_definition)
  {
    if (session != own_session || definition != own_definition)
      *this= {own_session, own_definition, 0, 0, false};
    is_reached= false;
  }

  void turn_to(uint next_partition) { *this= {session, definition, next_partition, 0, false}; }
};

// What a row event with `source`'s columns has in the place of the key. Without names, a NOT NULL
// column of the key's type is told from the key only if the table's next column would fit as well.
template <typename Source>
pkg_source_column source_column(const TABLE *table, uint place, uint table_columns,
                                const Source &source)
{
  if (place >= source.size())
    return PKG_SOURCE_HAS_NOTHING;
  const Field *key= table->field[place], *next= table->field[place + 1];
  if (source.size() >= table_columns || may_be_null(key))
    return PKG_SOURCE_HAS_KEY;
  const bool fits_next= source.size() + 1 == table_columns && !may_be_null(next) &&
                        next->real_type() == key->real_type() &&
                        next->pack_length() == key->pack_length();
  return source.maybe_null(place) || fits_next ? PKG_SOURCE_HAS_OTHER_COLUMN : PKG_SOURCE_HAS_KEY;
}

} // namespace pkg::key
