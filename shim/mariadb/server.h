// The server's core headers, and conversions between its types and those of pk_guard.h.
#pragma once

#include <my_global.h>

#include <sql_class.h>

#include "pk_guard.h"

// Since 11.2, find_row compares only the columns that an event supplies, and uses key prefixes.
#define PKG_COMPARES_SUPPLIED_COLUMNS (MYSQL_VERSION_ID >= 110200)

namespace pkg
{

inline pkg_text text(const LEX_CSTRING &string) { return {string.str, string.length}; }

inline pkg_table_name name_of(const TABLE_SHARE *share)
{
  return {text(share->db), text(share->table_name)};
}

inline pkg_session *session_of(THD *thd) { return reinterpret_cast<pkg_session *>(thd); }
inline THD *thd_of(pkg_session *session) { return reinterpret_cast<THD *>(session); }

} // namespace pkg
