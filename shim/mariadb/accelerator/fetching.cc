// Reading pages ahead of an applier.
#include "mariadb/accelerator/reader.h"

#include <key.h>
#include <sql_plugin.h>
#include <transaction.h>

#include "mariadb/server/session.h"

#include "common/accelerator/fetching.h"

uint pkg::extended_parts(const KEY &key) { return key.ext_key_parts; }

bool pkg::has_row_ids(TABLE *table)
{
  return table->s->primary_key == MAX_KEY && engine_of(table) == Engine::INNODB;
}

// That of a history row depends on what the statement has prepared.
bool pkg::can_tell_partition(const partition_info *partitions)
{
  return partitions->part_type != VERSIONING_PARTITION;
}

// It is built in, or no event would have been followed.
const st_plugin_int *pkg::innodb_plugin()
{
  return hton2plugin[ha_resolve_by_legacy_type(current_thd, DB_TYPE_INNODB)->slot];
}

// InnoDB declares one variable, a function that brings all its numbers up to date and lists them.
const SHOW_VAR *pkg::innodb_status()
{
  const SHOW_VAR *declared= innodb_plugin()->plugin->status_vars;
  if (!declared || declared->type != SHOW_FUNC)
    return nullptr;
  SHOW_VAR list{};
  reinterpret_cast<mysql_show_var_func>(declared->value)(current_thd, &list, nullptr, nullptr,
                                                         OPT_GLOBAL);
  return list.type == SHOW_ARRAY ? static_cast<const SHOW_VAR *>(list.value) : nullptr;
}
