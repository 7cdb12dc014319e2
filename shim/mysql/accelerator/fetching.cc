// Reading pages ahead of an applier.
#include "mysql/accelerator/reader.h"

#include <sql/key.h>
#include <sql/mysqld.h>
#include <sql/partition_info.h>
#include <sql/sql_base.h>
#include <sql/sql_plugin_ref.h>
#include <sql/transaction.h>

#include "mysql/server/session.h"

#include "common/accelerator/fetching.h"

uint pkg::extended_parts(const KEY &key) { return key.actual_key_parts; }

bool pkg::has_row_ids(TABLE *table)
{
  const uint partition_bytes= table->part_info ? 2 : 0;
  return table->s->primary_key == MAX_KEY && table->file->ref_length == partition_bytes + 6;
}

bool pkg::can_tell_partition(const partition_info *) { return true; }

const st_plugin_int *pkg::innodb_plugin() { return hton2plugin(innodb_hton->slot); }

// InnoDB declares one variable, a function that brings all its numbers up to date and lists them.
const SHOW_VAR *pkg::innodb_status()
{
  const SHOW_VAR *declared= innodb_plugin()->plugin->status_vars;
  if (!declared || declared->type != SHOW_FUNC)
    return nullptr;
  SHOW_VAR list{};
  reinterpret_cast<mysql_show_var_func>(declared->value)(current_thd, &list, nullptr);
  return list.type == SHOW_ARRAY ? reinterpret_cast<const SHOW_VAR *>(list.value) : nullptr;
}
