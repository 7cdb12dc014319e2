#include "mariadb/server/core.h"

#include <log.h>
#include <mysqld_suffix.h>

#include "common/symbols.h"

// Declared weak, so that the compiler lets us ask whether this process has them.
extern decltype(set_server_version) set_server_version __attribute__((weak));
extern "C" char server_version[SERVER_VERSION_LENGTH] __attribute__((weak));

extern "C"
{
  void *thd_mdl_context(THD *thd);
  LEX_STRING *thd_query_string(THD *thd);
  unsigned long long thd_query_id(const THD *thd);
  int wsrep_thd_retry_counter(const THD *thd) __attribute__((weak));
}

namespace
{

// pk-guard-check and the packaging find the version in the file by this label.
#define LABEL "pk_guard built for "
#if __has_attribute(retain)
__attribute__((retain))
#endif
__attribute__((used)) const char labelled_version[]=
    LABEL MYSQL_SERVER_VERSION MYSQL_SERVER_SUFFIX_STR;

// There is no session at start-up, so the server's accessors get a blank one, with room to spare.
// None of them follows a pointer.
bool session_has_our_layout()
{
  alignas(THD) static char blank[2 * sizeof(THD)];
  THD *thd= reinterpret_cast<THD *>(blank);
  thd->query_id= 0x0123456789abcdef;
#ifdef WITH_WSREP
  // Galera's members come last, so this one moves when anything before it does.
  thd->wsrep_retry_counter= 0x01234567;
  if (!wsrep_thd_retry_counter || wsrep_thd_retry_counter(thd) != 0x01234567)
    return false;
#endif
  return thd_query_id(thd) == 0x0123456789abcdef && thd_mdl_context(thd) == &thd->mdl_context &&
         static_cast<void *>(thd_query_string(thd)) == &thd->query_string;
}

} // namespace

pkg_text pkg_built_for(void)
{
  return {labelled_version + strlen(LABEL), sizeof labelled_version - sizeof LABEL};
}

pkg_running_server pkg_identify_server(void)
{
  pkg_running_server server{};
  server.same_vendor= set_server_version;
  if (server.same_vendor)
    set_server_version(server.version, sizeof server.version);
  else if (server_version)
    strncpy(server.version, server_version, sizeof server.version - 1);
  return server;
}

void pkg_fail_install(pkg_text message)
{
  // The function, since the inline `current_thd` differs between versions.
  if (_current_thd())
    my_printf_error(ER_CANT_INITIALIZE_UDF, "%.*s", MYF(0), int(message.length), message.data);
}

pkg_text pkg_foreign_layout(void)
{
  if (!session_has_our_layout())
    return {STRING_WITH_LEN("THD")};
  if (!pkg::has_our_size(global_system_variables))
    return {STRING_WITH_LEN("system_variables")};
  if (!pkg::has_our_size(global_status_var))
    return {STRING_WITH_LEN("system_status_var")};
  if (!pkg::has_our_size(mysql_bin_log))
    return {STRING_WITH_LEN("MYSQL_BIN_LOG")};
  return {};
}
