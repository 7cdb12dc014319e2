// The server's core headers, and conversions between its types and those of pk_guard.h.
#pragma once

#include "mysql/versions.h"

#include <sql/sql_class.h>

#include <sql/field.h>
#include <sql/table.h>

#include "mysql/server/ranges.h"
#include "pk_guard.h"

namespace pkg
{

inline pkg_text text(const LEX_CSTRING &string) { return {string.str, string.length}; }
inline pkg_text text(const char *string) { return {string, string ? strlen(string) : 0}; }

inline pkg_table_name name_of(const TABLE_SHARE *share)
{
  return {text(share->db), text(share->table_name)};
}

inline pkg_session *session_of(THD *thd) { return reinterpret_cast<pkg_session *>(thd); }
inline THD *thd_of(pkg_session *session) { return reinterpret_cast<THD *>(session); }

inline bool may_be_null(const Field *field) { return field->is_nullable(); }

template <typename Item> Item *allocate(THD *thd, size_t count)
{
  return thd->mem_root->ArrayAlloc<Item>(count);
}

} // namespace pkg
