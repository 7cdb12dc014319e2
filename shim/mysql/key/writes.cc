// The hooks on writes, in the handler classes of those engines that have a table with our key.
#include "mysql/key/hooks.h"

#include <mutex>

#include <sql/sql_base.h>
#include <sql/sql_gipk.h>
#include <sql/sql_insert.h>
#include <sql/table_cache.h>

#include "common/class_hook.h"
#include "common/key_writes.h"
#include "mysql/engine_list.h"

namespace pkg::key
{
namespace
{

std::mutex installing;
bool is_running;

int take_hint(handler *file, ha_extra_function hint);
void reserve_values(handler *file, ulonglong offset, ulonglong step, ulonglong wanted,
                    ulonglong *first, ulonglong *reserved);
void release_counter(handler *file);

Class_hook<&handler::extra, decltype(take_hint)> hinting(take_hint);
Class_hook<&handler::get_auto_increment, decltype(reserve_values)> reserving(reserve_values);
Class_hook<&handler::release_auto_increment, void(handler *)> releasing(release_counter);

// Each table gets this hint as a statement opens it.
int take_hint(handler *file, ha_extra_function hint)
{
  if (hint == HA_EXTRA_ADD_CHILDREN_LIST)
  {
    if (refuses_row_events(file->table))
      return HA_ERR_GENERIC;
    prepare_load(file->table);
  }
  return hinting.original(file, hint);
}

// This comes before a statement's first row is written.
void reserve_values(handler *file, ulonglong offset, ulonglong step, ulonglong wanted,
                    ulonglong *first, ulonglong *reserved)
{
  if (check_first_line(file->table))
    *first= ULLONG_MAX;
  else
    reserving.original(file, offset, step, wanted, first, reserved);
}

void release_counter(handler *file)
{
  releasing.original(file);
  TABLE *table= file->table;
  // A value that did not fit its column has ended the load before its first row.
  check_first_line(table);
  if (!forget_insert_id(table))
    return;
  // An upsert that has generated nothing yet notes the key of the row that it updates.
  if (auto *command= dynamic_cast<Sql_cmd_insert_select *>(table->in_use->lex->m_sql_cmd))
    if (auto *sink= dynamic_cast<Query_result_insert *>(command->result))
      sink->autoinc_value_of_last_inserted_row= 0;
}

void set_running(bool is_on)
{
  const std::lock_guard<std::mutex> lock(installing);
  is_running= is_on;
}

} // namespace

const pkg_key_callbacks *rust;
std::atomic<bool> has_met_other_name;

bool is_invisible(const Field *field) { return field->is_hidden(); }

void notice(handler *file, const TABLE_SHARE *share)
{
  const Field *key= share->found_next_number_field ? *share->found_next_number_field : nullptr;
  if (!rust || !key || !is_invisible(key) ||
      rust->format_of(text(key->field_name), text(key->comment), true, true) != PKG_PLAIN_KEY)
    return;
  if (!is_generated_invisible_primary_key_column_name(key->field_name))
    has_met_other_name= true;
  const std::lock_guard<std::mutex> lock(installing);
  if (!is_running)
    return;
  releasing.install(file);
  reserving.install(file);
  hinting.install(file);
}

} // namespace pkg::key

using namespace pkg::key;

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  rust= callbacks;
  set_running(true);
  table_cache_manager.lock_all_and_tdc();
  for (const auto &[name, share] : *table_def_cache)
    if (!share->m_open_in_progress)
      if (TABLE *table= Table_cache_iterator(share.get())++)
        notice(table->file, table->s);
  table_cache_manager.unlock_all_and_tdc();
  return hook_listings();
}

void pkg_key_remove()
{
  set_running(false);
  unhook_listings();
  pkg::for_each_engine(
      [](handlerton *engine)
      {
        hinting.remove(engine);
        reserving.remove(engine);
        releasing.remove(engine);
      });
}
