#include "mariadb/guard/facts.h"

#include <sql_table.h>
#include <wsrep_mysqld.h>

namespace pkg::guard
{
const pkg_guard_callbacks *rust;

pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage,
                           const LEX_CSTRING &schema, const LEX_CSTRING &table)
{
  pkg_ddl ddl{};
  ddl.actor= actor_of(thd);
  ddl.id= thd->query_id;
  ddl.kind= kind;
  ddl.stage= IF_WSREP(wsrep_thd_is_toi(thd), false) ? PKG_COMMITTED : stage;
  ddl.name= copy_name(thd, schema, table);
  return ddl;
}

pkg_ddl describe_alter(THD *thd, pkg_ddl_stage stage, const TABLE_SHARE *share, TABLE *open)
{
  LEX *lex= thd->lex;
  const Alter_info &clauses= lex->alter_info;
  const bool detaches= clauses.partition_flags & ALTER_PARTITION_CONVERT_OUT;
  pkg_ddl ddl= describe_statement(thd, detaches ? PKG_DDL_DETACH : PKG_DDL_ALTER, stage, share->db,
                                  share->table_name);
  ddl.old_name= ddl.name;
  ddl.temporary= open && share->tmp_table != NO_TMP_TABLE;
  if (detaches || (clauses.flags & ALTER_RENAME))
    ddl.name= copy_name(thd, lex->first_select_lex()->db, lex->name);
  return ddl;
}

void describe_change(pkg_ddl &ddl, const TABLE_SHARE *share, TABLE *open)
{
  THD *thd= thd_of(ddl.actor.session);
  LEX *lex= thd->lex;
  const Alter_info &clauses= lex->alter_info;
  pkg_ddl_definition *before= describe(thd, share);
  auto *alteration= make_facts<pkg_ddl_alteration>(thd);
  if (ddl.kind == PKG_DDL_DETACH || !before || !alteration)
  {
    ddl.after= before;
    return;
  }
  if (open && clauses.key_list.elements)
    describe_foreign_keys(thd, open, *before);

  // Only ALTER TABLE fills in the table options.
  const bool has_options= lex->sql_command == SQLCOM_ALTER_TABLE;
  const auto sets= [&](auto option)
  { return has_options && (lex->create_info.used_fields & option); };
  const handlerton *engine=
      sets(HA_CREATE_USED_ENGINE) ? lex->create_info.db_type : share->db_type();
  pkg_ddl_definition &result= alteration->defined;
  result.sequence= sets(HA_CREATE_USED_SEQUENCE) ? lex->create_info.sequence : before->sequence;
  result.partitioned= before->partitioned;
  if (clauses.partition_flags & ALTER_PARTITION_INFO)
    describe_partitioning(thd, lex->part_info, result);
  alteration->sorts_rows= clauses.flags & ALTER_ORDER;
  alteration->sets_auto_increment= sets(HA_CREATE_USED_AUTO);
  describe_clauses(thd, open, engine, *alteration);

  ddl.rewritable= lex->sql_command != SQLCOM_CREATE_INDEX;
  ddl.before= before;
  ddl.alteration= alteration;
}

pkg_ddl_verdict judge(const pkg_ddl &ddl)
{
  THD *thd= thd_of(ddl.actor.session);
  const pkg_ddl_verdict refusal{PKG_REFUSE, {}, false};
  if (thd->is_fatal_error)
    return refusal;
  const pkg_ddl_verdict verdict= rust->judge(&ddl);
  return thd->is_fatal_error ? refusal : verdict;
}

pkg_occupant occupant_of(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table)
{
  const Silence silence(thd, true);
  if (!ha_table_exists(thd, &schema, &table))
    return PKG_VACANT;
  Private_share stored(thd, schema, table);
  if (!stored.read())
    return PKG_OTHER_OBJECT;
  const Scratch_memory memory(thd);
  const pkg_ddl_definition *definition= describe(thd, &stored.share);
  return definition ? rust->classify(definition) : PKG_KEYLESS_TABLE;
}

} // namespace pkg::guard
