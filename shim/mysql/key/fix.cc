// What lets the fix run beside writers: its UPDATE waits for no row and changes nothing else, and
// its last ALTER copies no table.
#include "mysql/key/hooks.h"

#include <sql/create_field.h>
#include <sql/sql_update.h>
#include <sql/table_trigger_dispatcher.h>

#include "common/vtable_copy.h"
#include "mysql/accelerator/engines.h"

extern "C" void *_ZTV14Sql_cmd_update[], *_ZTV14Field_longlong[];

namespace pkg::key
{
namespace
{

// A statement stays on one thread.
thread_local const TABLE *filling;
thread_local Bookmark bookmark;
thread_local void **innodb_vtable;

Hook<bool(Sql_cmd_update *, THD *)> updating, changing_rows;
Hook<uint(const Field *, const Create_field *)> comparing;

bool has_fill_alias(const THD *thd)
{
  const Table_ref *target= thd->lex->query_tables;
  return target && target->alias && is_same(to_lex_cstring(target->alias), rust->fill_alias);
}

bool update(Sql_cmd_update *command, THD *thd)
{
  if (!has_fill_alias(thd) || thd->in_sub_stmt)
    return updating.original(command, thd);
  Table_ref *target= thd->lex->query_tables;
  target->set_lock({target->lock_descriptor().type, THR_SKIP});
  const ulong format= std::exchange(thd->variables.binlog_format, BINLOG_FORMAT_ROW);
  thd->set_current_stmt_binlog_format_row();
  const bool has_failed= updating.original(command, thd);
  thd->variables.binlog_format= format;
  return has_failed;
}

// Anyone can use the alias, so triggers stay unless all that it can change is the unfinished key.
bool sets_only(Sql_cmd_update *command, const Field *key)
{
  auto value= command->update_value_list->begin();
  for (Item *target : command->lex->query_block->visible_fields())
  {
    const Field *changed= field_of(target), *source= field_of(*value++);
    if (!changed || (changed != key && changed != source))
      return false;
  }
  return true;
}

int scan_from_bookmark(handler *file, uchar *record)
{
  void **const changed= std::exchange(vtable_of(file), innodb_vtable);
  const Engine engine= class_of(file->table);
  int error;
  for (;; bookmark.turn_to(bookmark.partition + 1))
  {
    error= std::exchange(bookmark.is_reached, true)
               ? read_next(engine, file, record, bookmark.partition)
               : read_from(engine, file, record, {bookmark.partition, bookmark.place});
    error= error == HA_ERR_KEY_NOT_FOUND ? HA_ERR_END_OF_FILE : error;
    if (error != HA_ERR_END_OF_FILE || bookmark.partition + 1 == partition_count(engine, file))
      break;
  }
  if (!error)
    bookmark.place= current_location(engine, file, record).place;
  vtable_of(file)= changed;
  return error;
}

// For an event with different rows, a stock replica reads all the twins of each but the last.
int update_in_own_event(handler *file, const uchar *old_record, uchar *record)
{
  if (const int error= file->table->in_use->binlog_flush_pending_rows_event(false, true))
    return error;
  void **const changed= std::exchange(vtable_of(file), innodb_vtable);
  const int error= file->update_row(old_record, record);
  vtable_of(file)= changed;
  return error;
}

void resume_scan(THD *thd, TABLE *table)
{
  const Engine engine= engine_of(table);
  if (engine != Engine::INNODB && engine != Engine::PARTITIONED_INNODB)
    return;
  innodb_vtable= vtable_of(table->file);
  bookmark.begin_batch(thd->thread_id(), table->s->table_map_id.id());
  if (void **changed= vtable_with(
          innodb_vtable,
          {{slot_of(&handler::rnd_next), reinterpret_cast<void *>(scan_from_bookmark)},
           {slot_of(&handler::update_row), reinterpret_cast<void *>(update_in_own_event)}}))
    vtable_of(table->file)= changed;
}

bool change_rows(Sql_cmd_update *command, THD *thd)
{
  TABLE *table=
      has_fill_alias(thd) && !command->multitable ? thd->lex->query_tables->table : nullptr;
  const Field *key= column_of(table);
  if (!key || !may_be_null(key) || !sets_only(command, key))
    return changing_rows.original(command, thd);

  Trigger_chain *set_aside[TRG_ACTION_MAX]= {};
  const auto exchange_triggers= [&]
  {
    if (table->triggers)
      std::swap(set_aside, table->triggers->m_trigger_map[TRG_EVENT_UPDATE]);
  };
  exchange_triggers();
  filling= table;
  void **const own_vtable= vtable_of(table->file);
  resume_scan(thd, table);
  const bool has_failed= changing_rows.original(command, thd);
  vtable_of(table->file)= own_vtable;
  filling= nullptr;
  exchange_triggers();
  return has_failed;
}

// The server would copy the table, and block writes, only to number the rows that have no value.
// Here such a row fails the ALTER, as the column becomes NOT NULL. InnoDB takes its counter from
// the new primary key when it opens the table.
uint compare_column(const Field *old, const Create_field *changed)
{
  const uint verdict= comparing.original(old, changed);
  if (verdict != IS_EQUAL_NO || !is_key(old) || !may_be_null(old) || !is_marker(changed->comment))
    return verdict;
  THD *thd= current_thd;
  const HA_CREATE_INFO *options= thd->lex->create_info;
  const bool only_gains_counter= changed->sql_type == MYSQL_TYPE_LONGLONG &&
                                 bool(changed->flags & UNSIGNED_FLAG) == old->is_unsigned() &&
                                 thd->is_strict_mode() &&
                                 thd->lex->sql_command == SQLCOM_ALTER_TABLE &&
                                 !(options->used_fields & HA_CREATE_USED_AUTO) &&
                                 old->table->s->db_type()->db_type == DB_TYPE_INNODB;
  return only_gains_counter ? IS_EQUAL_YES : verdict;
}

} // namespace

bool is_being_filled(const TABLE *table) { return filling == table; }

bool hook_fix()
{
  return updating.install(slot_in(_ZTV14Sql_cmd_update, &Sql_cmd::execute), update) &&
         changing_rows.install(slot_in(_ZTV14Sql_cmd_update, &Sql_cmd_dml::execute_inner),
                               change_rows) &&
         comparing.install(slot_in(_ZTV14Field_longlong, &Field::is_equal), compare_column);
}

void unhook_fix()
{
  comparing.remove();
  changing_rows.remove();
  updating.remove();
}

} // namespace pkg::key
