// The row that the brake is asked about.
#pragma once

#include "mariadb/server/core.h"

struct pkg_write
{
  TABLE *table;
  const uchar *old_row;
};

namespace pkg::brake
{

// The handler that holds the table's rows, or its first partition's, if that is the built-in
// InnoDB.
handler *innodb_handler_of(TABLE *table);

} // namespace pkg::brake
