// What the housekeeping thread asks about the server. It has no session.
#include "mariadb/server/core.h"

#include <rpl_mi.h>
#include <slave.h>

pkg_text pkg_data_directory() { return {mysql_real_data_home, strlen(mysql_real_data_home)}; }

pkg_role pkg_server_role()
{
  if (!mysqld_server_started || abort_loop)
    return PKG_ROLE_NOT_RUNNING;
#ifdef WITH_WSREP
  if (WSREP_ON)
    return PKG_ROLE_REPLICA;
#endif
  if (pthread_mutex_trylock(&LOCK_active_mi.m_mutex))
    return PKG_ROLE_UNKNOWN;
  HASH *sources= master_info_index ? &master_info_index->master_info_hash : nullptr;
  bool has_source= false;
  for (ulong number= 0; sources && number < sources->records; number++)
    has_source|= reinterpret_cast<Master_info *>(my_hash_element(sources, number))->host[0] != 0;
  pthread_mutex_unlock(&LOCK_active_mi.m_mutex);
  return !sources ? PKG_ROLE_UNKNOWN : has_source ? PKG_ROLE_REPLICA : PKG_ROLE_STANDALONE;
}
