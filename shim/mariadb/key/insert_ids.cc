// Keeps a generated key out of LAST_INSERT_ID() and the id that a driver reports.
#include "mariadb/key/hooks.h"

#include "common/class_hook.h"
#include "common/key_writes.h"
#include "mariadb/engine_list.h"

extern "C" void *_ZTV13select_insert[];

namespace pkg::key
{
namespace
{

void release_counter(handler *file);
Class_hook<&handler::release_auto_increment, void(handler *)> releasing(release_counter);
Hook<bool(select_insert *)> ending;

void release_counter(handler *file)
{
  releasing.original(file);
  if (forget_insert_id(file->table) && !file->table->in_use->in_sub_stmt)
    compat::forget_ids_of_batch(file->table->in_use);
}

// An upsert that has generated nothing yet notes the key of the row that it updates.
bool end_selection(select_insert *sink)
{
  if (column_of(sink->table))
    sink->autoinc_value_of_last_inserted_row= 0;
  return ending.original(sink);
}

} // namespace

void hook_insert_ids(handler *file)
{
  releasing.install(file);
  ending.install(slot_in(_ZTV13select_insert, &select_result::send_eof), end_selection);
}

void unhook_insert_ids()
{
  ending.remove();
  for_each_engine([](handlerton *engine) { releasing.remove(engine); });
}

} // namespace pkg::key
