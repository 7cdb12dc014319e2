// The hooks for tables with a generated key. Those on writes wait until such a table is opened.
#pragma once

#include "mysql/server/hooks.h"

#include <atomic>

#include <sql/sql_lex.h>

#include "common/key/column.h"

namespace pkg::key
{

// Some table has a key of ours under another name than `my_row_id`.
extern std::atomic<bool> has_met_other_name;

bool hook_listings();

// The current statement has opened this table, and may open it again.
void prepare_load(TABLE *table);
bool refuses_row_events(TABLE *table);

// The first line of the current LOAD DATA has been read. True on error.
bool check_first_line(TABLE *table);

} // namespace pkg::key
