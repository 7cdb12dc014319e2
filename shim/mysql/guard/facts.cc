#include "mysql/guard/facts.h"

#include <sql/dd/dd_table.h>

namespace pkg::guard
{
const pkg_guard_callbacks *rust;

pkg_ddl describe_statement(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage, const char *schema,
                           const char *table)
{
  pkg_ddl ddl{};
  ddl.actor= actor_of(thd);
  ddl.id= thd->query_id;
  ddl.kind= kind;
  ddl.stage= stage;
  ddl.old_name= ddl.name= {pkg_guard_keep(ddl.actor.session, text(schema)),
                           pkg_guard_keep(ddl.actor.session, text(table))};
  return ddl;
}

pkg_occupant occupant_of(THD *thd, const char *schema, const char *table)
{
  if (const pkg_ddl_definition *stored= describe_stored(thd, schema, table))
    return rust->classify(stored);
  const Silence silence(thd, true);
  bool exists= true;
  dd::table_exists(thd->dd_client(), schema, table, &exists);
  return exists ? PKG_OTHER_OBJECT : PKG_VACANT;
}

pkg_ddl_verdict judge(const pkg_ddl &ddl)
{
  THD *thd= thd_of(ddl.actor.session);
  const pkg_ddl_verdict refusal{PKG_REFUSE, {}, false};
  if (thd->is_error())
    return refusal;
  const pkg_ddl_verdict verdict= rust->judge(&ddl);
  return thd->is_error() ? refusal : verdict;
}

} // namespace pkg::guard
