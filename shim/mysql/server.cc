#include "mysql/server.h"

#include <sql/log.h>
#include <sql/mysqld.h>

const int pkg_daemon_interface_version= MYSQL_DAEMON_INTERFACE_VERSION;

void pkg_log(pkg_severity severity, pkg_text line)
{
  const longlong level= severity == PKG_ERROR          ? ERROR_LEVEL
                        : severity == PKG_WARNING      ? WARNING_LEVEL
                        : severity == PKG_ANNOUNCEMENT ? SYSTEM_LEVEL
                                                       : INFORMATION_LEVEL;
  log_message(LOG_TYPE_ERROR, LOG_ITEM_LOG_PRIO, level, LOG_ITEM_SQL_ERRCODE,
              longlong(ER_LOG_PRINTF_MSG), LOG_ITEM_LOG_MESSAGE, "%.*s", int(line.length),
              line.data);
}

void pkg_unlock_variables() { mysql_mutex_unlock(&LOCK_global_system_variables); }

void pkg_lock_variables() { mysql_mutex_lock(&LOCK_global_system_variables); }
