// The row that the brake is asked about.
#pragma once

#include "mysql/server/core.h"

struct pkg_write
{
  TABLE *table;
  const uchar *old_row;
};
