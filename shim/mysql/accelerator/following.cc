// Hooks the start of each row event, and the scheduling of each transaction, for the look-ahead.
#include "mysql/accelerator/search.h"

#include <sql/rpl_mta_submode.h>
#include <sql/rpl_rli_pdb.h>
#include <sql/rpl_utility.h>
#include <sql/sql_gipk.h>

#include "mysql/accelerator/role.h"
#include "mysql/server/hooks.h"

#include "common/accelerator/following.h"

using namespace pkg;

// A BINLOG statement has no channel. A worker's event stays at the head of its queue until it is
// applied, and only that worker moves the head.
pkg_log_place pkg::place_of_event(const Rows_log_event *event)
{
  THD *thd= event->m_table->in_use;
  Relay_log_info *channel= thd->slave_thread ? thd->rli_slave : nullptr;
  if (!channel)
    return {};
  if (!is_mts_worker(thd))
    return {text(channel->get_event_relay_log_name()), channel->get_event_start_pos()};
  const auto &jobs= get_thd_worker(thd)->jobs;
  const Slave_job_item &job= jobs.m_Q[jobs.entry];
  return {text(compat::file_of(channel, job, compat::NEWEST)), job.relay_pos};
}

uint32_t pkg::logged_columns_of(const Rows_log_event *event)
{
  TABLE *table= event->m_table, *conversion;
  const Relay_log_info *channel= table->in_use->rli_slave;
  table_def *logged;
  const bool is_alike=
      channel && channel->get_table_data(table, &logged, &conversion) && !conversion &&
      compat::agree_on_key(logged, table_has_generated_invisible_primary_key(table));
  return is_alike && logged->size() <= table->s->fields ? uint32_t(logged->size()) : 0;
}

uint32_t pkg::search_key_of(const Rows_log_event *event)
{
  const bool searches= event->m_rows_lookup_algorithm != Rows_log_event::ROW_LOOKUP_NOT_NEEDED;
  return searches ? key_number(event->m_key_index) : PKG_KEY_NONE;
}

bool pkg::has_foreign_keys(TABLE *table)
{
  return table->s->foreign_keys || table->s->foreign_key_parents;
}

bool pkg::is_stored(const Field *field) { return field->stored_in_db; }

bool pkg::is_btree(const KEY &key) { return !(key.flags & (HA_FULLTEXT | HA_SPATIAL)); }

namespace
{

// The coordinator holds no lock, and has yet to look at the event's numbers. A worker that retries
// a transaction comes here too.
bool schedule(Mts_submode *scheduler, const Relay_log_info &channel, Log_event &event)
{
  if (is_any_gtid_event(&event) && current_thd == channel.info_thd)
  {
    auto &gtid= static_cast<Gtid_log_event &>(event);
    Relay_log_info *rli= channel.info_thd->rli_slave;
    const pkg_scheduled_transaction transaction{
        {text(compat::file_being_read<Slave_job_item>(rli, compat::NEWEST)),
         rli->get_future_event_relay_log_pos()},
        uint64_t(gtid.sequence_number),
        uint64_t(gtid.last_committed),
        gtid.may_have_sbr_stmts,
        rli->get_commit_order_manager() && slave_trans_retries,
        count_sources().value_or(0)};
    gtid.last_committed= lookahead->schedule(&transaction);
  }
  return hooks::schedule_by_clock.pass(LOOKAHEAD, scheduler, channel, event);
}

// A coordinator is hooked only once one of several workers has met a keyless table.
bool is_scheduled(const TABLE *table)
{
  THD *thd= table->in_use;
  return table->s->primary_key == MAX_KEY && is_mts_worker(thd) &&
         get_thd_worker(thd)->c_rli->replica_parallel_workers > 1 &&
         (hooks::schedule_by_clock.has(LOOKAHEAD) ||
          hooks::schedule_by_clock.subscribe(LOOKAHEAD, schedule));
}

template <typename Event> int begin_to_follow(Rows_log_event *event, const Relay_log_info *rli)
{
  const int error= hooks::begin_rows<Event>.pass(LOOKAHEAD, event, rli);
  if (may_be_followed(event) && !error && event->m_table->file->ht->db_type == DB_TYPE_INNODB)
    follow<const Relay_log_info *>(event, is_scheduled(event->m_table));
  return error;
}

template <typename... Events> bool follow_events()
{
  return (hooks::begin_rows<Events>.subscribe(LOOKAHEAD, begin_to_follow<Events>) && ...);
}

} // namespace

bool pkg_lookahead_install(const pkg_lookahead_callbacks *callbacks, bool keyed)
{
  lookahead= callbacks;
  serves_keyed= keyed;
  open_part(LOOKAHEAD);
  return follow_events<Write_rows_log_event, Update_rows_log_event, Delete_rows_log_event>();
}
