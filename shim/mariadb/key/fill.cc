// The fix's UPDATE, which gives rows their keys. It waits for no row, and changes nothing else.
#include "mariadb/key/hooks.h"

#include <sql_trigger.h>

#include "common/vtable_copy.h"
#include "mariadb/accelerator/engines.h"

namespace pkg::key
{
namespace
{

// A statement stays on one thread, and its id is never used again.
thread_local query_id_t filling;
thread_local Bookmark bookmark;
thread_local void **innodb_vtable;
// What `restore` needs.
thread_local void **outer_vtable;
thread_local Trigger **set_aside[TRG_ACTION_MAX];

bool names(const Item *item, const LEX_CSTRING &column)
{
  return item->type() == Item::FIELD_ITEM &&
         is_same(static_cast<const Item_field *>(item)->field_name, text(column));
}

// Anyone can use the alias, so triggers stay unless all that it can change is the unfinished key.
bool sets_only(LEX *lex, const Field *key)
{
  List_iterator_fast<Item> targets(lex->first_select_lex()->item_list), values(lex->value_list);
  while (const Item *target= targets++)
  {
    const Item *value= values++;
    if (!names(target, key->field_name) &&
        !(target->type() == Item::FIELD_ITEM &&
          names(value, static_cast<const Item_field *>(target)->field_name)))
      return false;
  }
  return true;
}

// They go to the end of the DELETE triggers, where the table still frees them. Row events then
// still say that the source has triggers, so a replica fires none either.
void set_aside_update_triggers(Table_triggers_list *list)
{
  for (int moment= 0; moment < TRG_ACTION_MAX; moment++)
  {
    Trigger **&end= set_aside[moment];
    end= &list->triggers[TRG_EVENT_DELETE][moment];
    while (*end)
      end= &(*end)->next;
    *end= std::exchange(list->triggers[TRG_EVENT_UPDATE][moment], nullptr);
  }
}

int scan_from_bookmark(handler *file, uchar *record)
{
  const uint partition= Partitions(file->table).number_of(file);
  if (partition < bookmark.partition)
    return HA_ERR_END_OF_FILE;
  if (partition > bookmark.partition)
    bookmark.turn_to(partition);
  const int error= std::exchange(bookmark.is_reached, true)
                       ? read_next(Engine::INNODB, file, record)
                       : read_from(Engine::INNODB, file, record, bookmark.place);
  if (!error)
    bookmark.place= current_place(Engine::INNODB, file, record);
  return error == HA_ERR_KEY_NOT_FOUND ? HA_ERR_END_OF_FILE : error;
}

// The accelerator may have hooked the class since its vtable was copied.
int update_as_the_class(handler *file, const uchar *old_record, const uchar *record)
{
  void **const changed= std::exchange(vtable_of(file), innodb_vtable);
  const int error= file->update_row(old_record, record);
  vtable_of(file)= changed;
  return error;
}

void resume_scan(THD *thd, TABLE *table)
{
  const Partitions partitions(table);
  innodb_vtable= vtable_of(partitions[0]);
  void **changed=
      vtable_with(innodb_vtable,
                  {{slot_of(&handler::rnd_next), reinterpret_cast<void *>(scan_from_bookmark)},
                   {slot_of(&handler::update_row), reinterpret_cast<void *>(update_as_the_class)}});
  bookmark.begin_batch(thd->thread_id, table->s->table_map_id);
  for (uint i= 0; changed && i < partitions.count(); i++)
    vtable_of(partitions[i])= changed;
}

// The server resets a handler when the statement is over, unless it closes the table.
int restore(handler *file)
{
  TABLE *table= file->table;
  vtable_of(file)= outer_vtable;
  const Partitions partitions(table);
  for (uint i= 0; innodb_vtable && i < partitions.count(); i++)
    vtable_of(partitions[i])= innodb_vtable;
  for (int moment= 0; table->triggers && moment < TRG_ACTION_MAX; moment++)
    table->triggers->triggers[TRG_EVENT_UPDATE][moment]= std::exchange(*set_aside[moment], nullptr);
  return file->reset();
}

} // namespace

void prepare_fill(THD *thd)
{
  TABLE_LIST *target= thd->lex->query_tables;
  if (!target || !is_same(target->alias, rust->fill_alias) || !target->table ||
      thd->locked_tables_mode || target->table->s->tmp_table != NO_TMP_TABLE)
    return;
  TABLE *table= target->table;
  const Field *key= column_of(table);
  // The server comes here once for each round of prelocking.
  const bool is_prepared=
      vtable_of(table->file)[slot_of(&handler::reset)] == reinterpret_cast<void *>(restore);
  if (is_prepared || !key || !may_be_null(key) || !sets_only(thd->lex, key))
    return;
  filling= thd->query_id;
#if PKG_SKIPS_LOCKED_ROWS
  if (table->file->ha_table_flags() & HA_CAN_SKIP_LOCKED)
  {
    target->lock_type= TL_WRITE_SKIP_LOCKED;
    target->skip_locked= true;
  }
#endif
  if (table->triggers)
    set_aside_update_triggers(table->triggers);
  outer_vtable= vtable_of(table->file);
  innodb_vtable= nullptr;
  if (engine_of(table) == Engine::INNODB)
    resume_scan(thd, table);
  if (void **changed= vtable_with(vtable_of(table->file),
                                  {{slot_of(&handler::reset), reinterpret_cast<void *>(restore)}}))
    vtable_of(table->file)= changed;
  else
    table->mark_table_for_reopen();
}

bool is_being_filled(const TABLE *table) { return filling == table->in_use->query_id; }

} // namespace pkg::key
