// The server's core headers, and conversions between its types and those of pk_guard.h.
#pragma once

#include "mysql/versions.h"

#include <sql/sql_class.h>

#include <sql/field.h>
#include <sql/table.h>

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

// Hides warnings and notes while it lives, and errors too if asked.
class Silence : Internal_error_handler
{
public:
  Silence(THD *thd, bool errors) : m_thd(thd), m_errors(errors)
  {
    thd->push_internal_handler(this);
  }
  ~Silence() override { m_thd->pop_internal_handler(); }

private:
  bool handle_condition(THD *, uint, const char *, Sql_condition::enum_severity_level *level,
                        const char *) override
  {
    return m_errors || *level != Sql_condition::SL_ERROR;
  }

  THD *m_thd;
  bool m_errors;
};

} // namespace pkg
