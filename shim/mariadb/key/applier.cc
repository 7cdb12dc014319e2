// Row events for a table whose generated key the source lacks.
//
// Before 11.2 the applier gives such a key no value, and looks rows up by a key of 0. All versions
// pass InnoDB more parts of an index than they have filled, which it takes for the primary key.
#include "mariadb/key/hooks.h"

#include <log_event.h>
#include <rpl_rli.h>

#include "common/vtable_copy.h"
#include "mariadb/row_events.h"

namespace pkg::key
{
namespace
{

using Apply= int(Rows_log_event *, rpl_group_info *);

// For one row, the table's handler has a copy of its vtable.
thread_local struct
{
  void **own_vtable;
  Field *key;
} current;

template <auto method, typename... Arguments> int call_own(handler *file, Arguments... arguments)
{
  using Function= int(handler *, Arguments...);
  return reinterpret_cast<Function *>(current.own_vtable[slot_of(method)])(file, arguments...);
}

template <typename Function> void *address(Function *function)
{
  return reinterpret_cast<void *>(function);
}

int read_by_own_parts(handler *file, uchar *record, const uchar *sought, key_part_map parts,
                      ha_rkey_function how)
{
  parts&= make_prev_keypart_map(file->table->key_info[file->active_index].user_defined_key_parts);
  return call_own<&handler::index_read_map>(file, record, sought, parts, how);
}

#if PKG_COMPARES_SUPPLIED_COLUMNS

int apply_without_key(Rows_log_event *event, rpl_group_info *rgi, Field *key, Apply *apply)
{
  handler *file= event->m_table->file;
  current= {vtable_of(file), key};
  void **changed= vtable_with(current.own_vtable,
                              {{slot_of(&handler::index_read_map), address(read_by_own_parts)}});
  if (!changed)
    return HA_ERR_OUT_OF_MEM;
  vtable_of(file)= changed;
  const int error= apply(event, rgi);
  vtable_of(file)= current.own_vtable;
  return error;
}

#else

int write_with_key(handler *file, const uchar *record)
{
  vtable_of(file)= current.own_vtable;
  bitmap_set_bit(file->table->write_set, current.key->field_index);
  current.key->set_default();
  return file->write_row(record);
}

// find_row compares whole rows, so the row that it seeks takes the key of each that it reads.
template <auto read, typename... Arguments> int read_any_key(handler *file, Arguments... arguments)
{
  const int error= read(file, arguments...);
  Field *key= current.key;
  memcpy(key->ptr + file->table_share->rec_buff_length, key->ptr, key->pack_length());
  return error;
}

// As find_key would choose without the primary key. A find_row that trusts the first index, which
// is that key, would take any row that another index leads to, so that one must be unique too.
uint best_other_index(const TABLE *table, uint width)
{
  const auto is_unique= [](const KEY &key)
  { return (key.flags & (HA_NOSAME | HA_NULL_PART_KEY)) == HA_NOSAME; };
  const auto cost= [&](const KEY &key)
  { return is_unique(key) ? 0 : key.rec_per_key[key.user_defined_key_parts - 1] + 1; };
  uint best= MAX_KEY;
  for (uint i= 0; i < table->s->keys; i++)
  {
    const KEY &key= table->key_info[i];
    const uint parts= key.user_defined_key_parts;
    if (table->s->keys_in_use.is_set(i) && (!PKG_TRUSTS_FIRST_INDEX || is_unique(key)) &&
        (table->file->index_flags(i, parts - 1, true) & HA_READ_NEXT) &&
        std::all_of(key.key_part, key.key_part + parts,
                    [width](const KEY_PART_INFO &part) { return part.fieldnr <= width; }) &&
        (best == MAX_KEY || cost(key) < cost(table->key_info[best])))
      best= i;
  }
  return best;
}

int apply_without_key(Rows_log_event *event, rpl_group_info *rgi, Field *key, Apply *apply)
{
  TABLE *table= event->m_table;
  handler *file= table->file;
  current= {vtable_of(file), key};
  const bool inserts= event->get_general_type_code() == WRITE_ROWS_EVENT;
  void **changed=
      inserts
          ? vtable_with(current.own_vtable,
                        {{slot_of(&handler::write_row), address(write_with_key)}})
          : vtable_with(current.own_vtable,
                        {{slot_of(&handler::rnd_next),
                          address(read_any_key<call_own<&handler::rnd_next, uchar *>, uchar *>)},
                         {slot_of(&handler::index_next),
                          address(read_any_key<call_own<&handler::index_next, uchar *>, uchar *>)},
                         {slot_of(&handler::index_read_map),
                          address(read_any_key<read_by_own_parts, uchar *, const uchar *,
                                               key_part_map, ha_rkey_function>)}});
  if (!changed)
    return HA_ERR_OUT_OF_MEM;

  uchar sought[MAX_KEY_LENGTH + MAX_REF_PARTS * 4];
  const uint index= inserts ? MAX_KEY : best_other_index(table, event->m_width);
  uchar *const buffer= std::exchange(event->m_key, sought);
  KEY *const primary=
      std::exchange(event->m_key_info, index == MAX_KEY ? nullptr : table->key_info + index);
  const uint number= std::exchange(event->m_key_nr, index);
  const auto flags= file->cached_table_flags;
  file->cached_table_flags&= ~HA_PRIMARY_KEY_REQUIRED_FOR_POSITION;
  vtable_of(file)= changed;
  const int error= apply(event, rgi);
  vtable_of(file)= current.own_vtable;
  file->cached_table_flags= flags;
  event->m_key_nr= number;
  event->m_key_info= primary;
  event->m_key= buffer;
  return error;
}

#endif

bool admits(Rows_log_event *event, rpl_group_info *rgi, const Field *key)
{
  TABLE *table= event->m_table;
  TABLE_LIST *use= rgi->tables_to_lock;
  while (use && use->table != table)
    use= use->next_global;
  return !use ||
         rust->admits_event(session_of(table->in_use), name_of(table->s), text(key->field_name),
                            source_column(table, key->field_index, table->s->fields,
                                          static_cast<RPL_TABLE_LIST *>(use)->m_tabledef));
}

template <void **vtable> struct ApplierHook
{
  static inline Hook<Apply> hook;

  static int apply_row(Rows_log_event *event, rpl_group_info *rgi)
  {
    // An online ALTER applies events to its temporary copy, and matches the columns itself.
    Field *key= event->m_table->s->tmp_table == NO_TMP_TABLE ? column_of(event->m_table) : nullptr;
    if (key && event->m_curr_row == event->m_rows_buf && !admits(event, rgi, key))
      return HA_ERR_CORRUPT_EVENT;
    if (key && key->field_index >= event->m_width && key->default_value && !may_be_null(key))
      return apply_without_key(event, rgi, key, hook.original);
    return hook.original(event, rgi);
  }

  static bool install()
  {
    return hook.install(slot_in(vtable, &Rows_log_event::do_exec_row), apply_row);
  }
  static void remove() { hook.remove(); }
};

} // namespace

bool hook_applier() { return ForAllRowEvents<ApplierHook>::install(); }

void unhook_applier() { ForAllRowEvents<ApplierHook>::remove(); }

} // namespace pkg::key
