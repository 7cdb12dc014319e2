// Hooks the start of each row event, for the look-ahead.
#include "mariadb/accelerator/search.h"

#include <rpl_utility.h>

#include "mariadb/server/hooks.h"

#include "common/accelerator/following.h"

using namespace pkg;

// Galera's appliers and BINLOG statements have no channel.
pkg_log_place pkg::place_of_event(const Rows_log_event *event)
{
  const THD *thd= event->m_table->in_use;
  const rpl_group_info *group= thd->rgi_slave;
  if (!thd->slave_thread || !group || !group->rli->mi || group->rli->belongs_to_client())
    return {};
#ifdef WITH_WSREP
  if (thd->wsrep_applier || group == thd->wsrep_rgi)
    return {};
#endif
  return {{group->event_relay_log_name, strlen(group->event_relay_log_name)},
          group->future_event_relay_log_pos - event->data_written};
}

uint32_t pkg::logged_columns_of(const Rows_log_event *event)
{
  const TABLE *table= event->m_table;
  const rpl_group_info *group= table->in_use->rgi_slave;
  // The tables that triggers and foreign keys need come after the mapped ones.
  const TABLE_LIST *use= group ? group->tables_to_lock : nullptr;
  for (uint number= 0; use && number < group->tables_to_lock_count; number++, use= use->next_global)
    if (use->table == table)
    {
      const auto *mapped= static_cast<const RPL_TABLE_LIST *>(use);
      const ulong columns= mapped->m_tabledef.size();
      return !mapped->m_conv_table && columns <= table->s->fields ? uint32_t(columns) : 0;
    }
  return 0;
}

uint32_t pkg::search_key_of(const Rows_log_event *event)
{
  return event->m_key_info ? event->m_key_nr : PKG_KEY_NONE;
}

bool pkg::has_foreign_keys(TABLE *table) { return !table->file->can_switch_engines(); }

bool pkg::is_stored(const Field *field) { return field->stored_in_db(); }

bool pkg::is_btree(const KEY &key)
{
  return !(key.flags & (HA_FULLTEXT_legacy | HA_SPATIAL_legacy)) &&
         (key.algorithm == HA_KEY_ALG_UNDEF || key.algorithm == HA_KEY_ALG_BTREE);
}

namespace
{

template <void **vtable> struct FollowingHooks
{
  static bool install()
  {
    // The other arguments differ by patch release.
    const auto begin= [](Rows_log_event *event, auto... arguments)
    {
      const int error= hooks::begin_rows<vtable>.pass(LOOKAHEAD, event, arguments...);
      if (may_be_followed(event) && !error && class_of(event->m_table) == Engine::INNODB)
        follow<rpl_group_info *>(event, false);
      return error;
    };
    return hooks::begin_rows<vtable>.subscribe(LOOKAHEAD, begin);
  }
};

} // namespace

bool pkg_lookahead_install(const pkg_lookahead_callbacks *callbacks, bool keyed)
{
  lookahead= callbacks;
  serves_keyed= keyed;
  open_part(LOOKAHEAD);
  return ForAllRowEvents<FollowingHooks>::install();
}
