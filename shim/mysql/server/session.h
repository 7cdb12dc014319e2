// Who a session is, and what it hears.
#pragma once

#include "mysql/server/core.h"

namespace pkg
{

inline LEX_CSTRING current_text(THD *thd) { return thd->query(); }
inline bool is_running_program(const THD *thd) { return thd->sp_runtime_ctx; }

inline std::string_view name_of(const XID *xid)
{
  return {xid->get_data(), size_t(xid->get_gtrid_length() + xid->get_bqual_length())};
}

// Of the statement's error, or 0.
inline uint error_code(const THD *thd)
{
  return thd->is_error() ? thd->get_stmt_da()->mysql_errno() : 0;
}

bool may_bypass(THD *thd);
pkg_ddl_actor actor_of(THD *thd);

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
