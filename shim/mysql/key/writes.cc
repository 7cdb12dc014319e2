// The hooks on inserts: in the engines' handlers, and after the statement.
#include "mysql/key/hooks.h"

#include <sql/binlog.h>
#include <sql/derror.h>
#include <sql/sql_insert.h>

extern "C" void *_ZTV11ha_innobase[], *_ZTV11ha_innopart[], *_ZTV9ha_myisam[], *_ZTV7ha_heap[],
    *_ZTV12ha_blackhole[], *_ZTV21Sql_cmd_insert_values[], *_ZTV21Sql_cmd_insert_select[];

namespace pkg::key
{
namespace
{

// An applier brings its values along, and so does a replay of a binary log. An ALTER copies them.
bool inserts_new_rows(THD *thd)
{
  if (thd->slave_thread || thd->lex->is_stmt_row_injection() ||
      thd->auto_inc_intervals_forced.nb_elements())
    return false;
  switch (thd->lex->sql_command)
  {
  case SQLCOM_INSERT:
  case SQLCOM_INSERT_SELECT:
  case SQLCOM_REPLACE:
  case SQLCOM_REPLACE_SELECT:
  case SQLCOM_LOAD:
  case SQLCOM_CREATE_TABLE:
    return true;
  default:
    return false;
  }
}

// The table's counter, when a thread turns to it. Asking for each row would cost too much.
ulonglong counter_of(TABLE *table, const Field *key)
{
  thread_local ulonglong last_table;
  if (key != table->found_next_number_field ||
      std::exchange(last_table, table->s->table_map_id.id()) == table->s->table_map_id.id())
    return 0;
  return table->file->info(HA_STATUS_AUTO) ? 0 : table->file->stats.auto_increment_value;
}

void give_value(THD *thd, TABLE *table, Field *key)
{
  bitmap_set_bit(table->write_set, key->field_index());
  if (thd->is_current_stmt_binlog_format_row())
    thd->binlog_unsafe_warning_flags= 0;
  if (const pkg_text field= loaded_field(table); field.length && rust->is_value(field))
  {
    key->set_notnull();
    key->store(field.data, field.length, &my_charset_latin1);
    return;
  }
  else if (field.length)
  {
    // As the server does for a surplus field.
    thd->num_truncated_fields++;
    push_warning_printf(thd, Sql_condition::SL_WARNING, ER_WARN_TOO_MANY_RECORDS,
                        ER_THD(thd, ER_WARN_TOO_MANY_RECORDS),
                        thd->get_stmt_da()->current_row_for_condition());
  }
  if (!key->is_null() && key->val_int())
    return;
  key->set_notnull();
  key->store(
      longlong(rust->next_value(counter_of(table, key), thd->variables.auto_increment_increment,
                                thd->variables.auto_increment_offset)),
      false);
}

// The server has yet to choose how to log the statement. A trigger or function may insert too.
void prepare_write(THD *thd, TABLE *table)
{
  if (thd->slave_thread || !column_of(table))
    return;
  const Table_ref *use= table->pos_in_table_list;
  if ((inserts_new_rows(thd) || (use && use->prelocking_placeholder)) && mysql_bin_log.is_open() &&
      thd->lex->sql_command != SQLCOM_LOCK_TABLES)
    thd->set_current_stmt_binlog_format_row();
  if (thd->lex->sql_command == SQLCOM_LOAD)
    prepare_load(thd, table);
}

template <void **vtable> struct HandlerHooks
{
  static inline Hook<int(handler *, uchar *)> writing;
  static inline Hook<int(handler *, THD *, int)> locking;
  static inline Hook<int(handler *, THD *, thr_lock_type)> starting;

  static int write_row(handler *file, uchar *record)
  {
    TABLE *table= file->table;
    if (Field *key= column_of(table);
        key && record == table->record[0] && inserts_new_rows(table->in_use))
    {
      give_value(table->in_use, table, key);
      if (table->in_use->is_error())
        return HA_ERR_GENERIC;
    }
    return writing.original(file, record);
  }

  static int external_lock(handler *file, THD *thd, int lock)
  {
    if (lock == F_WRLCK)
      prepare_write(thd, file->table);
    return locking.original(file, thd, lock);
  }

  // This takes its place under LOCK TABLES.
  static int start_stmt(handler *file, THD *thd, thr_lock_type lock)
  {
    if (lock >= TL_WRITE_ALLOW_WRITE)
      prepare_write(thd, file->table);
    return starting.original(file, thd, lock);
  }

  static bool install()
  {
    return writing.install(slot_in(vtable, &handler::write_row), write_row) &&
           locking.install(slot_in(vtable, &handler::external_lock), external_lock) &&
           starting.install(slot_in(vtable, &handler::start_stmt), start_stmt);
  }

  static void remove()
  {
    writing.remove();
    locking.remove();
    starting.remove();
  }
};

template <void **vtable> struct InsertHook
{
  static inline Hook<bool(Sql_cmd_dml *, THD *)> hook;

  static bool execute(Sql_cmd_dml *command, THD *thd)
  {
    // A duality view is no table.
    const TABLE *table= thd->lex->insert_table_leaf ? thd->lex->insert_table_leaf->table : nullptr;
    const bool counts_keys=
        table && table->found_next_number_field && is_key(table->found_next_number_field);
    const bool has_failed= hook.original(command, thd);
    if (counts_keys)
      hide_insert_id(thd);
    return has_failed;
  }

  static bool install()
  {
    return hook.install(slot_in(vtable, &Sql_cmd_dml::execute_inner), execute);
  }
  static void remove() { hook.remove(); }
};

using Handlers= ForClasses<HandlerHooks, _ZTV11ha_innobase, _ZTV11ha_innopart, _ZTV9ha_myisam,
                           _ZTV7ha_heap, _ZTV12ha_blackhole>;
using Inserts= ForClasses<InsertHook, _ZTV21Sql_cmd_insert_values, _ZTV21Sql_cmd_insert_select>;

} // namespace

void hide_insert_id(THD *thd)
{
  Diagnostics_area *outcome= thd->get_stmt_da();
  if (outcome->is_ok() && !thd->in_sub_stmt && !thd->arg_of_last_insert_id_function &&
      !thd->first_successful_insert_id_in_cur_stmt)
    outcome->m_last_insert_id= 0;
}

bool hook_writes() { return Handlers::install() && Inserts::install(); }

void unhook_writes()
{
  Inserts::remove();
  Handlers::remove();
}

const pkg_key_callbacks *rust;

} // namespace pkg::key

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  pkg::key::rust= callbacks;
  return pkg::key::hook_writes() && pkg::key::hook_fix() && pkg::key::hook_applier() &&
         pkg::key::hook_listings();
}

void pkg_key_remove()
{
  pkg::key::unhook_listings();
  pkg::key::unhook_applier();
  pkg::key::unhook_fix();
  pkg::key::unhook_writes();
}
