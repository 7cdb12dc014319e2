#include "mariadb/server/engines.h"

#include <myisampack.h>
#include <sql_plugin.h>

#include "mariadb/server/aria.h"

// Relative to the source's sql folder. Only the leading members of their structures are read.
#include <../storage/heap/ha_heap.h>
#include <../storage/myisam/ha_myisam.h>
#include <../storage/myisam/myisamdef.h>

namespace pkg
{
namespace
{

constexpr uint ROW_ID_BYTES= 6;

// InnoDB orders rows by a primary key that only the replica has; null if it uses row ids.
Field *clustering_key(const TABLE *table)
{
  const uint key= table->s->primary_key;
  return key == MAX_KEY ? nullptr : table->key_info[key].key_part[0].field;
}

bool has_innodb_places(const TABLE *table, const handler *file)
{
  const Field *field= clustering_key(table);
  if (!field)
    return file->ref_length == ROW_ID_BYTES;
  const KEY &key= table->key_info[table->s->primary_key];
  return key.user_defined_key_parts == 1 && !(key.key_part[0].key_part_flag & HA_REVERSE_SORT) &&
         (field->type() == MYSQL_TYPE_LONG || field->type() == MYSQL_TYPE_LONGLONG);
}

int read_innodb(handler *file, uchar *record, Place place, ha_rkey_function how)
{
  // InnoDB keeps a pointer to the key until its next search.
  static thread_local uchar key[sizeof(Place)];
  if (const Field *field= clustering_key(file->table))
  {
    if (field->type() == MYSQL_TYPE_LONG && place > (field->is_unsigned() ? UINT32_MAX : INT32_MAX))
      return HA_ERR_KEY_NOT_FOUND;
    int8store(key, place);
  }
  else
    mi_int6store(key, place);
  return file->index_read(record, key, file->ref_length, how);
}

HP_INFO *memory_of(handler *file) { return static_cast<ha_heap *>(file)->file; }
MI_INFO *myisam_of(handler *file) { return static_cast<ha_myisam *>(file)->file; }

Place slot_count(const HP_SHARE *share) { return share->records + share->deleted; }

// A MEMORY table's own positions are pointers, which neither follow scan order nor are safe once
// stale. Slot numbers are both. The slots lie in the leaves of a tree of fixed fan-out.
uchar *slot_address(const HP_BLOCK &tree, Place slot)
{
  const HP_PTRS *node= tree.root;
  for (uint level= tree.levels - 1; level > 0; level--)
  {
    const Place per_child= tree.level_info[level].records_under_level;
    node= reinterpret_cast<const HP_PTRS *>(node->blocks[slot / per_child]);
    slot%= per_child;
  }
  return const_cast<uchar *>(reinterpret_cast<const uchar *>(node)) + slot * tree.recbuffer;
}

Place slot_at(const HP_SHARE *share, const uchar *address, Place guess)
{
  const HP_BLOCK &tree= share->block;
  if (guess < slot_count(share) && slot_address(tree, guess) == address)
    return guess;
  for (Place first= 0; first < slot_count(share); first+= tree.records_in_block)
  {
    const Place slot= (uintptr_t(address) - uintptr_t(slot_address(tree, first))) / tree.recbuffer;
    if (slot < tree.records_in_block)
      return first + slot;
  }
  return NO_PLACE;
}

} // namespace

Engine engine_of(TABLE *table)
{
  if (table->part_info && !bitmap_is_set_all(&table->part_info->read_partitions))
    return Engine::OTHER;
  const Engine engine= class_of(table);
  const bool has_places= engine != Engine::INNODB || has_innodb_places(table, Partitions(table)[0]);
  return has_places ? engine : Engine::OTHER;
}

Engine class_of(TABLE *table)
{
  if (table->s->tmp_table != NO_TMP_TABLE || table->s->sequence)
    return Engine::OTHER;
  const handler *file= Partitions(table)[0];
  // An engine in a library of its own could be unloaded under our hooks.
  if (hton2plugin[file->ht->slot]->plugin_dl)
    return Engine::OTHER;
  switch (file->ht->db_type)
  {
  case DB_TYPE_INNODB:
    return Engine::INNODB;
  case DB_TYPE_MYISAM:
    return Engine::MYISAM;
  case DB_TYPE_ARIA:
    return Engine::ARIA;
  case DB_TYPE_HEAP:
    return Engine::MEMORY;
  default:
    return Engine::OTHER;
  }
}

Place current_place(Engine engine, handler *file, const uchar *record)
{
  if (engine == Engine::MEMORY)
  {
    const HP_INFO *memory= memory_of(file);
    return slot_at(memory->s, memory->current_ptr, memory->current_record);
  }
  if (Field *key= engine == Engine::INNODB ? clustering_key(file->table) : nullptr)
    return key->val_int(key->ptr_in_record(record));

  // The server may still need what `ref` holds.
  uchar reference[sizeof(my_off_t)];
  uchar *const servers= std::exchange(file->ref, reference);
  file->position(record);
  file->ref= servers;
  return engine == Engine::INNODB ? mi_uint6korr(reference)
                                  : my_get_ptr(reference, file->ref_length);
}

// MyISAM and MEMORY fill their first hole, or else append.
Insertion::Insertion(Engine engine, handler *file) : m_engine(engine), m_file(file)
{
  if (engine == Engine::MYISAM)
  {
    m_first_hole= myisam_of(file)->s->state.dellink;
    m_end= myisam_of(file)->state->data_file_length;
  }
  else if (engine == Engine::MEMORY)
  {
    m_first_hole= uintptr_t(memory_of(file)->s->del_link);
    m_end= slot_count(memory_of(file)->s);
  }
  else if (engine == Engine::ARIA)
    aria::begin_insertion(file);
}

Place Insertion::place() const
{
  switch (m_engine)
  {
  case Engine::MYISAM:
    return myisam_of(m_file)->s->state.dellink != m_first_hole ? m_first_hole : m_end;
  case Engine::MEMORY:
    if (!m_first_hole)
      return m_end;
    return slot_at(memory_of(m_file)->s, reinterpret_cast<uchar *>(m_first_hole), NO_PLACE);
  default:
    return aria::end_insertion(m_file);
  }
}

int read_at(Engine engine, handler *file, uchar *record, Place place)
{
  if (engine == Engine::INNODB)
    return read_innodb(file, record, place, HA_READ_KEY_EXACT);

  uchar reference[sizeof(my_off_t)];
  if (engine == Engine::MEMORY)
  {
    HP_INFO *memory= memory_of(file);
    if (place >= slot_count(memory->s))
      return HA_ERR_KEY_NOT_FOUND;
    const uchar *address= slot_address(memory->s->block, place);
    memcpy(reference, &address, sizeof address);
    memory->current_record= place;
  }
  else
    my_store_ptr(reference, file->ref_length, place);
  return file->rnd_pos(record, reference);
}

int read_from(Engine engine, handler *file, uchar *record, Place place)
{
  if (engine != Engine::INNODB)
    return file->rnd_next(record);
  return place ? read_innodb(file, record, place, HA_READ_KEY_OR_NEXT) : file->index_first(record);
}

int read_by_key(TABLE *table, uint partition, uint key, pkg_bytes value, pkg_position &position)
{
  handler *file= Partitions(table)[partition];
  int error= file->index_init(key, false);
  if (!error)
    error= file->index_read(table->record[0], value.data, uint(value.length), HA_READ_KEY_EXACT);
  position= !error && !clustering_key(table) && has_innodb_places(table, file)
                ? position_of(partition, current_place(Engine::INNODB, file, table->record[0]))
                : NO_PLACE;
  file->index_end();
  return error;
}

} // namespace pkg
