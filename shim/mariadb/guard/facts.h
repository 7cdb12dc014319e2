// Reads the server's structures into those of pk_guard/guard.h, and puts them to Rust.
// All that is returned is a copy on the statement's memory.
#pragma once

#include "mariadb/server.h"

namespace pkg::guard
{

// Set at the first install, and valid for good.
extern const pkg_guard_callbacks *rust;

// Whether its default is the next value of a sequence.
bool takes_next_value(const Create_field &field);

// Whether the guard is installed and has an interest in this session's DDL.
bool is_guarded(THD *thd);

pkg_ddl_actor actor_of(THD *thd);

// Whether the session's DDL goes to a cluster before it runs.
bool is_clustered(THD *thd);

// A statement about the named table, with no definitions yet. Once broadcast, it is committed.
pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage,
                           const LEX_CSTRING &schema, const LEX_CSTRING &table);

pkg_table_name copy_name(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);

// A table of information_schema has its columns only while it is open.
pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share, const TABLE *open= nullptr);

void describe_foreign_keys(THD *thd, TABLE *table, pkg_ddl_definition &definition);

// That of an open table, or of the current statement.
void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &definition);

// The current ALTER TABLE, CREATE INDEX or DROP INDEX, with no definitions yet.
pkg_ddl describe_alter(THD *thd, pkg_ddl_stage stage, const TABLE_SHARE *share, TABLE *open);

// Adds the old table and the clauses. Foreign keys show only in an open table.
void describe_change(pkg_ddl &ddl, const TABLE_SHARE *share, TABLE *open);

// Refuses if the facts are incomplete for want of memory.
pkg_ddl_verdict judge(const pkg_ddl &ddl);

// What has this name. It takes no lock.
pkg_occupant occupant_of(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);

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

// A table's definition outside the server's cache, which needs no lock.
class Private_share
{
public:
  Private_share(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);
  ~Private_share();
  Private_share(const Private_share &)= delete;

  // From the table's file, or its engine. False, and no error, for a view or a missing table.
  bool read();

  TABLE_SHARE share;

private:
  THD *m_thd;
  char m_path[FN_REFLEN + 1];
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

} // namespace pkg::guard
