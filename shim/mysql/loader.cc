#include "mysql/server/core.h"

#include <mysql/thread_pool_priv.h>
#include <sql/binlog.h>
#include <sql/mysqld.h>
#if __has_include(<mysql_server_suffix.h>)
#include <mysql_server_suffix.h>
#endif

#include "common/symbols.h"

// Declared weak, so that the compiler lets us ask whether this process has them.
extern char server_version[SERVER_VERSION_LENGTH] __attribute__((weak));
int log_message(int, ...) __attribute__((weak));

namespace
{

// pk-guard-check and the packaging find the version in the file by this label.
#define LABEL "pk_guard built for "
__attribute__((used, retain)) const char labelled_version[]=
    LABEL MYSQL_SERVER_VERSION MYSQL_SERVER_SUFFIX_DEF;

// There is no session at start-up, so the server's accessors get a blank one, with room to spare.
// None of them follows a pointer.
bool session_has_our_layout()
{
  alignas(THD) static char blank[2 * sizeof(THD)];
  THD *thd= reinterpret_cast<THD *>(blank);
  thd->m_thread_id= 0x01234567;
  thd->tx_priority= 0x07654321;
  thd->killed= THD::KILL_QUERY;
  return thd_get_thread_id(thd) == 0x01234567 && thd_tx_priority(thd) == 0x07654321 &&
         thd_killed(thd) == THD::KILL_QUERY;
}

} // namespace

pkg_text pkg_built_for(void)
{
  return {labelled_version + strlen(LABEL), sizeof labelled_version - sizeof LABEL};
}

pkg_running_server pkg_identify_server(void)
{
  pkg_running_server server{};
  server.same_vendor= server_version && log_message;
  if (server_version)
    strncpy(server.version, server_version, sizeof server.version - 1);
  return server;
}

void pkg_fail_install(pkg_text message)
{
  // At start-up there is a session too, but no statement.
  if (THD *thd= thd_get_current_thd(); thd && mysqld_server_started)
    my_printf_error(ER_CANT_INITIALIZE_UDF, "%.*s", MYF(0), int(message.length), message.data);
}

pkg_text pkg_foreign_layout(void)
{
  if (!session_has_our_layout())
    return pkg::text("THD");
  if (!pkg::has_our_size(global_system_variables))
    return pkg::text("System_variables");
  if (!pkg::has_our_size(global_status_var))
    return pkg::text("System_status_var");
  if (!pkg::has_our_size(mysql_bin_log))
    return pkg::text("MYSQL_BIN_LOG");
  return {};
}
