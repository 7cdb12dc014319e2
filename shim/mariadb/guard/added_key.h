// Gives a key to a CREATE TABLE whose text cannot be parsed again. Only create.cc includes this.
#pragma once

#include "mariadb/guard/rewrite.h"

namespace pkg::guard
{

// While it lives, the clauses that the server has parsed have the key too.
class Added_key
{
public:
  Added_key(const pkg_ddl &ddl, Alter_info &clauses, HA_CREATE_INFO &options)
      : m_clauses(clauses), m_options(options), m_counter(options.auto_increment_value)
  {
    THD *thd= thd_of(ddl.actor.session);
    Substitute donor(thd);
    if (rewrite(donor, {STRING_WITH_LEN("CREATE TABLE d.t (unused INT)")}, ddl))
      return;
    Alter_info &parsed= thd->lex->alter_info;
    m_has_column= !clauses.create_list.push_front(parsed.create_list.head(), thd->mem_root);
    m_has_index=
        m_has_column && !clauses.key_list.push_front(parsed.key_list.head(), thd->mem_root);
    if (!m_counter)
      options.auto_increment_value= thd->lex->create_info.auto_increment_value;
  }

  ~Added_key()
  {
    if (m_has_column)
      m_clauses.create_list.pop();
    if (m_has_index)
      m_clauses.key_list.pop();
    m_options.auto_increment_value= m_counter;
  }

  bool has_failed() const { return !m_has_index; }

  // For clauses that serve one execution only.
  void keep()
  {
    m_has_column= m_has_index= false;
    m_counter= m_options.auto_increment_value;
  }

private:
  Alter_info &m_clauses;
  HA_CREATE_INFO &m_options;
  ulonglong m_counter;
  bool m_has_column= false, m_has_index= false;
};

} // namespace pkg::guard
