// The hooks on writes, in the handler classes of those engines that have a table with our key.
#include "mysql/key/hooks.h"

#include <sql/sql_base.h>
#include <sql/sql_gipk.h>
#include <sql/sql_insert.h>
#include <sql/table_cache.h>

#include "common/key/writes.h"

namespace pkg::key
{
namespace
{

// Each table gets this hint as a statement opens it.
int take_hint(handler *file, ha_extra_function hint)
{
  if (hint == HA_EXTRA_ADD_CHILDREN_LIST)
  {
    if (refuses_row_events(file->table))
      return HA_ERR_GENERIC;
    prepare_load(file->table);
  }
  return hooks::extra.pass(GENERATED_KEY, file, hint);
}

// This comes before a statement's first row is written.
void reserve_values(handler *file, ulonglong offset, ulonglong step, ulonglong wanted,
                    ulonglong *first, ulonglong *reserved)
{
  if (check_first_line(file->table))
    *first= ULLONG_MAX;
  else
    hooks::get_auto_increment.pass(GENERATED_KEY, file, offset, step, wanted, first, reserved);
}

void release_counter(handler *file)
{
  hooks::release_auto_increment.pass(GENERATED_KEY, file);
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

} // namespace

const pkg_key_callbacks *rust;
std::atomic<bool> has_met_other_name;

bool is_invisible(const Field *field) { return field->is_hidden(); }

void notice(handler *file, const TABLE_SHARE *share)
{
  const Field *key= share->found_next_number_field ? *share->found_next_number_field : nullptr;
  if (!key || !is_invisible(key) ||
      rust->format_of(text(key->field_name), text(key->comment), true, true) != PKG_PLAIN_KEY)
    return;
  if (!is_generated_invisible_primary_key_column_name(key->field_name))
    has_met_other_name= true;
  hooks::release_auto_increment.subscribe(GENERATED_KEY, release_counter, file);
  hooks::get_auto_increment.subscribe(GENERATED_KEY, reserve_values, file);
  hooks::extra.subscribe(GENERATED_KEY, take_hint, file);
}

} // namespace pkg::key

using namespace pkg;
using namespace pkg::key;

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  rust= callbacks;
  open_part(GENERATED_KEY);
  if (!hook_listings() || !hooks::for_every_engine<GENERATED_KEY, watch_engine>())
    return false;
  table_cache_manager.lock_all_and_tdc();
  for (const auto &[name, share] : *table_def_cache)
    if (!share->m_open_in_progress)
      if (TABLE *table= Table_cache_iterator(share.get())++)
        notice(table->file, table->s);
  table_cache_manager.unlock_all_and_tdc();
  return true;
}

void pkg_key_remove() { hooks::close_part(GENERATED_KEY); }
