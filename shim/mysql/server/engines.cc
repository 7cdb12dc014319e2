#include "mysql/server/engines.h"

#include <myisampack.h>
#include <sql/partition_info.h>
#include <sql/sql_partition.h>

#include <storage/myisam/ha_myisam.h>
#include <storage/myisam/myisamdef.h>

// InnoDB tells nobody the id of a row that it has inserted, so we look into its handler.
#include <univ.i>

#include <handler/ha_innodb.h>
#include <handler/ha_innopart.h>
#include <row0ins.h>
#include <row0mysql.h>
#include <sess0sess.h>
#include <trx0trx.h>

#include "common/server/index_probe.h"
#include "common/server/pushdown.h"

namespace pkg
{
namespace
{

ha_innobase *innodb_of(handler *file) { return static_cast<ha_innobase *>(file); }
ha_innopart *partitions_of(handler *file) { return static_cast<ha_innopart *>(file); }
MI_INFO *myisam_of(handler *file) { return static_cast<ha_myisam *>(file)->file; }

// InnoDB orders rows by a primary key that only the replica has; null if it uses row ids.
Field *clustering_key(const TABLE *table)
{
  const uint key= table->s->primary_key;
  return key == MAX_KEY ? nullptr : table->key_info[key].key_part[0].field;
}

bool has_integer_key(const TABLE *table)
{
  const KEY &key= table->key_info[table->s->primary_key];
  const Field *field= key.key_part[0].field;
  return key.user_defined_key_parts == 1 && !(key.key_part[0].key_part_flag & HA_REVERSE_SORT) &&
         (field->type() == MYSQL_TYPE_LONG || field->type() == MYSQL_TYPE_LONGLONG);
}

Place key_in(const TABLE *table, const uchar *record)
{
  const Field *key= clustering_key(table);
  const uchar *value= record + key->offset(table->record[0]);
  if (key->type() == MYSQL_TYPE_LONGLONG)
    return uint8korr(value);
  return key->is_unsigned() ? Place(uint4korr(value)) : Place(sint4korr(value));
}

// Of the row that was last inserted into the partition.
Place inserted_place(Engine engine, handler *file, uint partition, const uchar *record)
{
  if (clustering_key(file->table))
    return key_in(file->table, record);
  const ins_node_t *insert= engine == Engine::INNODB
                                ? innodb_of(file)->m_prebuilt->ins_node
                                : partitions_of(file)->m_parts[partition].m_ins_node;
  const bool is_sound= insert && insert->magic_n == INS_NODE_MAGIC_N;
  return is_sound ? mi_uint6korr(insert->row_id_buf) : NO_PLACE;
}

template <typename Read> int in_partition(Engine engine, handler *file, uint partition, Read read)
{
  if (engine == Engine::INNODB)
    return read(innodb_of(file));
  partitions_of(file)->set_partition(partition);
  const int error= read(innodb_of(file));
  partitions_of(file)->update_partition(partition);
  return error;
}

int read_innodb(Engine engine, handler *file, uchar *record, Location at, ha_rkey_function how)
{
  // InnoDB keeps a pointer to the key until its next search.
  static thread_local uchar key[sizeof(Place)];
  uint length= DATA_ROW_ID_LEN;
  if (const Field *field= clustering_key(file->table))
  {
    length= field->pack_length();
    if (length < sizeof(Place) && at.place > (field->is_unsigned() ? UINT32_MAX : INT32_MAX))
      return HA_ERR_KEY_NOT_FOUND;
    int8store(key, at.place);
  }
  else
    mi_int6store(key, at.place);
  return in_partition(engine, file, at.partition,
                      [&](ha_innobase *innodb)
                      { return innodb->ha_innobase::index_read(record, key, length, how); });
}

int scan_innodb(Engine engine, handler *file, uchar *record, uint partition, bool from_start)
{
  innodb_of(file)->m_start_of_scan= false;
  return in_partition(engine, file, partition,
                      [&](ha_innobase *innodb)
                      {
                        return from_start ? innodb->ha_innobase::index_first(record)
                                          : innodb->ha_innobase::rnd_next(record);
                      });
}

bool is_recognized(const trx_t *transaction, const THD *thd)
{
  return transaction && transaction->magic_n == TRX_MAGIC_N && transaction->mysql_thd == thd;
}

struct Untaken_row : Item_int
{
  Offer &offer;

  explicit Untaken_row(Offer &offer) : Item_int(0), offer(offer) {}
  longlong val_int() override { return !offer.is_taken(offer.state->pcur->get_rec()); }
};

} // namespace

Engine class_of(const TABLE *table)
{
  const legacy_db_type type= table->file->ht->db_type;
  if (type != DB_TYPE_INNODB)
    return type == DB_TYPE_MYISAM ? Engine::MYISAM : Engine::OTHER;
  return table->part_info ? Engine::PARTITIONED_INNODB : Engine::INNODB;
}

uint64_t store_of(Engine engine, handler *file, uint partition)
{
  const dict_table_t *table= nullptr;
  if (engine == Engine::INNODB)
    table= innodb_of(file)->m_prebuilt ? innodb_of(file)->m_prebuilt->table : nullptr;
  else if (engine != Engine::PARTITIONED_INNODB)
    return store_of_definition(file->table_share->table_map_id.id());
  else if (partition < partitions_of(file)->m_tot_parts)
    table= partitions_of(file)->m_part_share->get_table_part(partition);
  return table ? table->id : 0;
}

Engine recognized_class_of(TABLE *table)
{
  const Engine engine= table->s->tmp_table == NO_TMP_TABLE ? class_of(table) : Engine::OTHER;
  if (engine == Engine::OTHER || engine == Engine::MYISAM)
    return engine;
  // The marks at both ends of the structure show that it is laid out as our headers say.
  const row_prebuilt_t *state= innodb_of(table->file)->m_prebuilt;
  const bool is_sound=
      state->magic_n == ROW_PREBUILT_ALLOCATED && state->magic_n2 == ROW_PREBUILT_ALLOCATED &&
      (!table->part_info || table->file->get_partition_handler() == partitions_of(table->file));
  return is_sound ? engine : Engine::OTHER;
}

Engine engine_of(TABLE *table)
{
  // Applying a row could change such a table through its own foreign keys, under our cursor.
  const bool may_cascade_back= table->s->foreign_keys && table->s->foreign_key_parents;
  const Engine engine= may_cascade_back ? Engine::OTHER : recognized_class_of(table);
  if (engine == Engine::OTHER || engine == Engine::MYISAM)
    return engine;
  const bool has_places=
      (!clustering_key(table) || has_integer_key(table)) &&
      (!table->part_info || bitmap_is_set_all(&table->part_info->read_partitions));
  return has_places ? engine : Engine::OTHER;
}

uint partition_count(Engine engine, handler *file)
{
  return engine == Engine::PARTITIONED_INNODB ? partitions_of(file)->m_tot_parts : 1;
}

uint last_partition(Engine engine, handler *file)
{
  return engine == Engine::PARTITIONED_INNODB ? partitions_of(file)->m_last_part : 0;
}

Location current_location(Engine engine, handler *file, const uchar *record)
{
  if (engine == Engine::MYISAM)
    return {0, myisam_of(file)->lastpos};
  const uint partition= last_partition(engine, file);
  if (clustering_key(file->table))
    return {partition, key_in(file->table, record)};
  if (engine == Engine::INNODB)
    return {0, mi_uint6korr(innodb_of(file)->m_prebuilt->row_id)};

  // A scan that merges partitions has read ahead, which position() allows for. The server may still
  // need what `ref` holds.
  uchar reference[PARTITION_BYTES_IN_POS + DATA_ROW_ID_LEN];
  uchar *const servers= std::exchange(file->ref, reference);
  file->position(record);
  file->ref= servers;
  return {partition, mi_uint6korr(reference + PARTITION_BYTES_IN_POS)};
}

Location updated_location(Engine engine, handler *file, Location old, const uchar *old_record,
                          const uchar *new_record)
{
  TABLE *table= file->table;
  uint32 from= old.partition, to= old.partition;
  longlong value;
  if (engine == Engine::PARTITIONED_INNODB &&
      get_parts_for_update(old_record, new_record, table->record[0], table->part_info, &from, &to,
                           &value))
    return {0, NO_PLACE};
  if (from != to)
    return {to, inserted_place(engine, file, to, new_record)};
  const bool has_key= engine != Engine::MYISAM && clustering_key(table);
  return {to, has_key ? key_in(table, new_record) : old.place};
}

// MyISAM fills its first hole, or else appends.
Insertion::Insertion(Engine engine, handler *file) : m_engine(engine), m_file(file)
{
  if (engine != Engine::MYISAM)
    return;
  m_first_hole= myisam_of(file)->s->state.dellink;
  m_end= myisam_of(file)->state->data_file_length;
}

Location Insertion::location(const uchar *record) const
{
  if (m_engine == Engine::MYISAM)
    return {0, myisam_of(m_file)->s->state.dellink != m_first_hole ? m_first_hole : m_end};
  const uint partition= last_partition(m_engine, m_file);
  return {partition, inserted_place(m_engine, m_file, partition, record)};
}

bool is_transaction_recognized(handler *file, const THD *thd)
{
  return is_recognized(innodb_of(file)->m_prebuilt->trx, thd);
}

uint64_t rows_in_all_partitions(handler *file)
{
  uint64_t rows= 0;
  for (uint partition= 0; partition < partitions_of(file)->m_tot_parts; partition++)
    rows+= partitions_of(file)->m_part_share->get_table_part(partition)->stat_n_rows;
  return rows;
}

// InnoDB too changes this number without a latch. Of partitions, only the sum matters.
void add_to_row_estimate(Engine engine, handler *file, uint64_t rows)
{
  const uint partition= std::min(last_partition(engine, file), partition_count(engine, file) - 1);
  dict_table_t *table= engine == Engine::INNODB
                           ? innodb_of(file)->m_prebuilt->table
                           : partitions_of(file)->m_part_share->get_table_part(partition);
  table->stat_n_rows+= rows;
}

uint64_t count_equal(Engine engine, handler *file, uint index, key_range value)
{
  if (!is_transaction_recognized(file, current_thd))
    return 0;
  const Spare_search_keys spare(file, innodb_of(file)->m_prebuilt);
  key_range end= value;
  end.flag= HA_READ_AFTER_KEY;
  const auto count= [&]
  {
    const ha_rows rows=
        spare ? innodb_of(file)->ha_innobase::records_in_range(index, &value, &end) : HA_POS_ERROR;
    return rows == HA_POS_ERROR ? 0 : rows;
  };
  if (engine == Engine::INNODB)
    return count();
  // ha_innopart's own method would move its cursor. This one asks it only for the current index.
  uint &partition= partitions_of(file)->m_last_part;
  const uint current= partition;
  uint64_t rows= 0;
  for (partition= 0; partition < partitions_of(file)->m_tot_parts; partition++)
    rows+= count();
  partition= current;
  return rows;
}

pkg_writers writers_of(Engine engine, handler *file)
{
  const row_prebuilt_t *state= innodb_of(file)->m_prebuilt;
  pkg_writers writers{};
  for (uint number= 0; number < partition_count(engine, file); number++)
  {
    const bool is_whole= engine == Engine::INNODB;
    dict_table_t *table=
        is_whole ? state->table : partitions_of(file)->m_part_share->get_table_part(number);
    const bool has_written= state->trx->mod_tables.count(table);
    const bool has_read= is_whole ? !state->sql_stat_start
                                  : !partitions_of(file)->m_sql_stat_start_parts.test(number);
    // Two counts of the same locks that disagree are changing, or are not where our headers say.
    const size_t locks= table->locks.get_length();
    const bool is_known= locks == table->count_by_mode[LOCK_IX];
    writers.own|= has_written;
    writers.others|= !is_known || locks > (has_written || has_read);
  }
  return writers;
}

// InnoDB reads the parent's set of keys under the same locks as it changes a row, and DDL on a
// child locks the parent. Nothing guards a child's own set, so that is not followed.
void for_each_cascaded(handler *file, void (*visit)(THD *, uint64_t store))
{
  constexpr auto CHANGES_CHILD= DICT_FOREIGN_ON_DELETE_CASCADE | DICT_FOREIGN_ON_DELETE_SET_NULL |
                                DICT_FOREIGN_ON_UPDATE_CASCADE | DICT_FOREIGN_ON_UPDATE_SET_NULL;
  THD *thd= file->table->in_use;
  if (!is_transaction_recognized(file, thd))
    return;
  const row_prebuilt_t *state= innodb_of(file)->m_prebuilt;
  bool cascades= false;
  for (const dict_foreign_t *key : state->table->referenced_set)
    if ((key->type & CHANGES_CHILD) && key->foreign_table)
    {
      cascades= true;
      visit(thd, key->foreign_table->id);
    }
  if (cascades)
    for (const dict_table_t *changed : state->trx->mod_tables)
      if (changed != state->table)
        visit(thd, changed->id);
}

uint64_t writing_since(THD *thd, const handlerton *innodb)
{
  const auto *session=
      static_cast<const innodb_session_t *>(thd->get_ha_data(innodb->slot)->ha_ptr);
  const trx_t *transaction= session ? session->m_trx : nullptr;
  const bool has_written= is_recognized(transaction, thd) && transaction->id;
  return has_written ? std::chrono::system_clock::to_time_t(transaction->start_time.load()) : 0;
}

Gentle_locking::Gentle_locking(handler *file)
    : m_file(file), m_isolation(innodb_of(file)->m_prebuilt->trx->isolation_level),
      m_select_mode(innodb_of(file)->m_prebuilt->select_mode)
{
  innodb_of(file)->m_prebuilt->trx->isolation_level= trx_t::READ_COMMITTED;
  innodb_of(file)->m_prebuilt->select_mode= SELECT_SKIP_LOCKED;
}

Gentle_locking::~Gentle_locking()
{
  innodb_of(m_file)->m_prebuilt->trx->isolation_level= trx_t::isolation_level_t(m_isolation);
  innodb_of(m_file)->m_prebuilt->select_mode= select_mode(m_select_mode);
}

void unlock_row(Engine engine, handler *file, uint partition)
{
  in_partition(engine, file, partition,
               [](ha_innobase *innodb) { return innodb->ha_innobase::unlock_row(), 0; });
}

int read_at(Engine engine, handler *file, uchar *record, Location location)
{
  if (engine != Engine::MYISAM)
    return read_innodb(engine, file, record, location, HA_READ_KEY_EXACT);
  file->ha_statistic_increment(&System_status_var::ha_read_rnd_count);
  return mi_rrnd(myisam_of(file), record, location.place);
}

int read_from(Engine engine, handler *file, uchar *record, Location location)
{
  if (engine == Engine::MYISAM)
  {
    const int error= file->rnd_init(true);
    return error ? error : file->rnd_next(record);
  }
  return location.place ? read_innodb(engine, file, record, location, HA_READ_KEY_OR_NEXT)
                        : scan_innodb(engine, file, record, location.partition, true);
}

int read_next(Engine engine, handler *file, uchar *record, uint partition)
{
  return engine == Engine::MYISAM ? file->rnd_next(record)
                                  : scan_innodb(engine, file, record, partition, false);
}

int read_past(Engine engine, handler *file, uchar *record, uint partition, pkg_row_taker taker,
              uint64_t &taken)
{
  THD *thd= file->table->in_use;
  Offer offer{innodb_of(file)->m_prebuilt, partition, taker};
  Item *condition= clustering_key(file->table) ? nullptr : new (thd->mem_root) Untaken_row(offer);
  if (!condition)
    return read_next(engine, file, record, partition);
  const Pushed_condition pushed(file, offer.state, condition);
  offer.state->idx_cond= true;
  const int error= read_next(engine, file, record, partition);
  offer.state->idx_cond= false;
  thd->status_var.ha_read_rnd_next_count+= offer.taken;
  taken+= offer.taken;
  return error;
}

int read_by_key(TABLE *table, uint partition, uint key, pkg_bytes value, pkg_position &position)
{
  const Engine engine= class_of(table);
  handler *file= table->file;
  uchar *record= table->record[0];
  const auto read= [&](ha_innobase *innodb)
  { return innodb->ha_innobase::index_read(record, value.data, value.length, HA_READ_KEY_EXACT); };
  int error= file->index_init(key, false);
  if (!error)
    error= in_partition(engine, file, partition, read);
  const row_prebuilt_t *state= innodb_of(file)->m_prebuilt;
  position= !error && state->clust_index_was_generated
                ? position_of(partition, mi_uint6korr(state->row_id))
                : NO_PLACE;
  file->index_end();
  return error;
}

} // namespace pkg
