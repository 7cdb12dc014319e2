// What the housekeeping thread asks about the server. It has no session.
#include "mysql/server/core.h"

#include <sql/mysqld.h>
#include <sql/rpl_mi.h>
#include <sql/rpl_msr.h>

pkg_text pkg_data_directory() { return pkg::text(mysql_real_data_home); }

pkg_role pkg_server_role()
{
  if (get_server_state() != SERVER_OPERATING || connection_events_loop_aborted())
    return PKG_ROLE_NOT_RUNNING;
  if (channel_map.tryrdlock())
    return PKG_ROLE_UNKNOWN;
  const auto is_configured= [](const auto &it) { return Master_info::is_configured(it.second); };
  const bool has_source= std::any_of(channel_map.begin(), channel_map.end(), is_configured);
  channel_map.unlock();
  return has_source ? PKG_ROLE_REPLICA : PKG_ROLE_STANDALONE;
}
