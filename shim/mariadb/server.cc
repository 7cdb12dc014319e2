#include "mariadb/server.h"

#include <log.h>

const int pkg_daemon_interface_version= MYSQL_DAEMON_INTERFACE_VERSION;

void pkg_log(pkg_severity severity, pkg_text line)
{
  const auto print= severity == PKG_ERROR     ? sql_print_error
                    : severity == PKG_WARNING ? sql_print_warning
                                              : sql_print_information;
  print("%.*s", int(line.length), line.data);
}

void pkg_unlock_variables() { mysql_mutex_unlock(&LOCK_global_system_variables); }

void pkg_lock_variables() { mysql_mutex_lock(&LOCK_global_system_variables); }
