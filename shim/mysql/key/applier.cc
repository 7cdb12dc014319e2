// Row events for a table whose generated key the source may lack. The server copes with that only
// if it takes the key for its own.
#include "mysql/key/hooks.h"

#include <sql/rpl_rli.h>
#include <sql/sql_gipk.h>

#include "common/key/writes.h"

namespace pkg::key
{

bool refuses_row_events(TABLE *table)
{
  const THD *thd= table->in_use;
  const Relay_log_info *rli= thd->rli_slave ? thd->rli_slave : thd->rli_fake;
  const Field *key= rli && rli->tables_to_lock ? column_of(table) : nullptr;
  table_def *source;
  TABLE *conversion;
  if (!key || (PKG_MAPS_GENERATED_KEYS && table_has_generated_invisible_primary_key(table)) ||
      !rli->get_table_data(table, &source, &conversion))
    return false;
  // Events leave out the columns of indexed expressions, which stand last.
  uint columns= table->s->fields;
  while (table->field[columns - 1]->is_field_for_functional_index())
    columns--;
  return check_event(table, key->field_index(), columns, *source);
}

} // namespace pkg::key
