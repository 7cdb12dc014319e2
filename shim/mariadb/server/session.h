// Who a session is, and what it hears and keeps.
#pragma once

#include "mariadb/server/core.h"

#include <string_view>

namespace pkg
{

inline LEX_CSTRING current_text(THD *thd) { return {thd->query(), thd->query_length()}; }
inline bool is_running_program(const THD *thd) { return thd->spcont; }

inline std::string_view name_of(const XID *xid)
{
  return {xid->data, size_t(xid->gtrid_length + xid->bqual_length)};
}

// Of the statement's error, or 0.
inline uint error_code(const THD *thd)
{
  return thd->is_error() ? thd->get_stmt_da()->sql_errno() : 0;
}

pkg_ddl_actor actor_of(THD *thd);

// Whether the session's DDL goes to a cluster before it runs.
bool is_clustered(THD *thd);

// While it lives, the statement's memory is another, so that a walk over many tables keeps none.
class Scratch_memory
{
public:
  explicit Scratch_memory(THD *thd) : m_thd(thd), m_statements(thd->mem_root)
  {
    init_alloc_root(PSI_NOT_INSTRUMENTED, &m_root, 4096, 0, MYF(MY_THREAD_SPECIFIC));
    thd->mem_root= &m_root;
  }

  ~Scratch_memory()
  {
    m_thd->mem_root= m_statements;
    free_root(&m_root, MYF(0));
  }

private:
  THD *m_thd;
  MEM_ROOT *m_statements, m_root;
};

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
  bool handle_condition(THD *, uint, const char *, Sql_condition::enum_warning_level *level,
                        const char *, Sql_condition **) override
  {
    return m_errors || *level != Sql_condition::WARN_LEVEL_ERROR;
  }

  THD *m_thd;
  bool m_errors;
};

} // namespace pkg
