// All that the shim knows of MySQL's versions. No other file tests one.
#pragma once

#include <mysql_version.h>

#if MYSQL_VERSION_ID < 80400
#error "pk_guard needs MySQL 8.4 or later"
#endif
