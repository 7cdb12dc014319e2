// Row events for a table whose generated key the source may lack. The server would shift the
// columns, or before 11.2 look each row up by a key of 0 and take it without comparing.
#include "mariadb/key/hooks.h"

#include <rpl_rli.h>
#include <rpl_utility.h>

#include "common/key/writes.h"

namespace pkg::key
{

bool refuses_row_events(THD *thd)
{
  const rpl_group_info *rgi= thd->rgi_slave ? thd->rgi_slave : thd->rgi_fake;
#ifdef WITH_WSREP
  rgi= thd->wsrep_applier ? thd->wsrep_rgi : rgi;
#endif
  // The server appends the tables of triggers to those that the events have named.
  TABLE_LIST *use= rgi ? rgi->tables_to_lock : nullptr;
  for (uint left= use ? rgi->tables_to_lock_count : 0; left && use; use= use->next_global)
  {
    // Nor is a child of a MERGE table one of them.
    if (use->parent_l)
      continue;
    left--;
    TABLE *table= use->table;
    if (const uint place= table ? place_of_key(table->s) : 0;
        table && place < table->s->fields &&
        check_event(table, place, table->s->fields, static_cast<RPL_TABLE_LIST *>(use)->m_tabledef))
      return true;
  }
  return false;
}

} // namespace pkg::key
