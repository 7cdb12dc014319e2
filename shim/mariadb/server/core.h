// The server's core headers, and conversions between its types and those of pk_guard.h.
#pragma once

#include "mariadb/versions.h"

#include "pk_guard.h"

namespace pkg
{

inline pkg_text text(const LEX_CSTRING &string) { return {string.str, string.length}; }
inline LEX_CSTRING view_of(const String &string) { return {string.ptr(), string.length()}; }

inline pkg_table_name name_of(const TABLE_SHARE *share)
{
  return {text(share->db), text(share->table_name)};
}

inline pkg_session *session_of(THD *thd) { return reinterpret_cast<pkg_session *>(thd); }
inline THD *thd_of(pkg_session *session) { return reinterpret_cast<THD *>(session); }

inline bool may_be_null(const Field *field) { return field->real_maybe_null(); }

template <typename Item> Item *allocate(THD *thd, size_t count)
{
  return static_cast<Item *>(alloc_root(thd->mem_root, count * sizeof(Item)));
}

} // namespace pkg
