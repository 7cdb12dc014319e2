// Keeps a generated key out of LAST_INSERT_ID() and the id that a driver reports.
#include "mariadb/key/hooks.h"

#include "common/key/writes.h"

namespace pkg::key
{
namespace
{

void release_counter(handler *file)
{
  hooks::release_auto_increment.pass(GENERATED_KEY, file);
  if (forget_insert_id(file->table) && !file->table->in_use->in_sub_stmt)
    compat::forget_ids_of_batch(file->table->in_use);
}

// An upsert that has generated nothing yet notes the key of the row that it updates.
bool end_selection(select_insert *sink)
{
  if (column_of(sink->table))
    sink->autoinc_value_of_last_inserted_row= 0;
  return hooks::end_insert_select.pass(GENERATED_KEY, sink);
}

} // namespace

void hook_insert_ids(handler *file)
{
  hooks::release_auto_increment.subscribe(GENERATED_KEY, release_counter, file);
  hooks::end_insert_select.subscribe(GENERATED_KEY, end_selection);
}

} // namespace pkg::key
