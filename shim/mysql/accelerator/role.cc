// What the server is for. The housekeeping thread asks that, and has no session.
#include "mysql/accelerator/role.h"

#include <sql/mysqld.h>
#include <sql/rpl_mi.h>
#include <sql/rpl_msr.h>

pkg_text pkg_data_directory() { return pkg::text(mysql_real_data_home); }

std::optional<uint32_t> pkg::count_sources()
{
  if (channel_map.tryrdlock())
    return std::nullopt;
  const auto is_configured= [](const auto &it) { return Master_info::is_configured(it.second); };
  const auto count= std::count_if(channel_map.begin(), channel_map.end(), is_configured);
  channel_map.unlock();
  return uint32_t(count);
}

pkg_role pkg_server_role()
{
  if (get_server_state() != SERVER_OPERATING || connection_events_loop_aborted())
    return PKG_ROLE_NOT_RUNNING;
  const std::optional<uint32_t> sources= pkg::count_sources();
  return !sources ? PKG_ROLE_UNKNOWN : *sources ? PKG_ROLE_REPLICA : PKG_ROLE_STANDALONE;
}
