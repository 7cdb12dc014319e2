// What the plugin may do in a server that it was not built for: these globals have the same type in
// every version.
#include "mysql/server/core.h"

#include <sql/mysqld.h>

bool pkg_is_starting(void) { return !mysqld_server_started; }

pkg_text pkg_applier_prologue(void) { return {opt_init_replica.str, opt_init_replica.length}; }

bool pkg_set_applier_prologue(pkg_text sql)
{
  // The library is closed afterwards, and the server may free the text.
  char *copy= my_strndup(PSI_NOT_INSTRUMENTED, sql.data, sql.length, MYF(0));
  if (copy)
    opt_init_replica= {copy, sql.length};
  return copy;
}
