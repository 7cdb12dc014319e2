// Reads the server's definitions of tables into those of pk_guard/definition.h.
// All that is returned is a copy on the statement's memory.
#pragma once

#include "mariadb/server/session.h"

namespace pkg
{

template <typename Facts> Facts *make_facts(THD *thd)
{
  void *memory= alloc_root(thd->mem_root, sizeof(Facts));
  return memory ? new (memory) Facts{} : nullptr;
}

// Whether its default is the next value of a sequence.
bool takes_next_value(const Create_field &field);

pkg_table_name copy_name(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);

// A table of information_schema has its columns only while it is open.
pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share, const TABLE *open= nullptr);

void describe_foreign_keys(THD *thd, TABLE *table, pkg_ddl_definition &definition);

// That of an open table, or of the current statement.
void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &definition);

// The columns and indexes that the current ALTER adds, changes and drops. `engine` is the new
// table's.
void describe_clauses(THD *thd, TABLE *open, const handlerton *engine, pkg_ddl_alteration &to);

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

} // namespace pkg
