// How KILL and STOP REPLICA reach an applier that is scanning, or waiting for a build thread.
#include "mariadb/accelerator/search.h"

#include <rpl_mi.h>
#include <slave.h>

namespace
{

// Whether STOP REPLICA was asked for, and failing this row would only roll its transaction back.
bool may_stop_now(const pkg_search *search)
{
  const THD *thd= search->table->in_use;
  const Relay_log_info *rli= search->rgi->rli;
  if (!thd->slave_thread || !rli->abort_slave || rli->last_error().number)
    return false;
  // Reaching UNTIL sets abort_slave too, a moment before the flag that tells the two apart.
  if (rli->until_condition != Relay_log_info::UNTIL_NONE || rli->stop_for_until)
    return false;
  // slave_skip_errors could skip the row instead. Without GTIDs, workers must stop at one point.
  return !use_slave_mask && !thd->transaction->all.modified_non_trans_table &&
         !thd->transaction->stmt.modified_non_trans_table &&
         !(thd->variables.option_bits & OPTION_BINLOG_THIS_TRX) &&
         !(search->rgi->is_parallel_exec && rli->mi->using_gtid == Master_info::USE_GTID_NO);
}

} // namespace

bool pkg_search_checkpoint(pkg_search *search, bool is_waiting, bool is_long)
{
  THD *thd= search->table->in_use;
  search->count_reads(false);
  thd_proc_info(thd, is_waiting ? pkg::AWAITING_INDEX : pkg::INDEXING);
  if (!thd->killed)
  {
    if (!(is_long && may_stop_now(search)))
      return true;
    my_error(ER_QUERY_INTERRUPTED, MYF(0));
    search->was_stopped= true;
  }
  search->error= HA_ERR_ABORTED_BY_USER;
  return false;
}
