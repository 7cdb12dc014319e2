#include "mariadb/server/innodb.h"

// InnoDB's build sets these by default, and records them in no header.
#define BTR_CUR_ADAPT
#define BTR_CUR_HASH_ADAPT
#if PKG_HAS_OLD_INNODB_LATCHES
#define MUTEX_EVENT
#endif

#include <univ.i>

#include <btr0pcur.h>
#include <dict0mem.h>
#include <row0mysql.h>
#include <trx0trx.h>

#include <../handler/ha_innodb.h>
#include <myisampack.h>

#include "common/server/index_probe.h"
#include "common/server/pushdown.h"

namespace pkg::innodb
{
namespace
{

row_prebuilt_t *state_of(const handler *file)
{
  return static_cast<const ha_innobase *>(file)->m_prebuilt;
}

// A server without the adaptive hash index keeps them elsewhere, as these neighbours show.
bool are_locks_known(const dict_table_t *table)
{
#if PKG_HAS_OLD_INNODB_LATCHES
  return table->locks.node == &lock_table_t::locks && table->n_ref_count;
#else
  return table->mdl_name.m_name == table->name.m_name && table->n_ref_count;
#endif
}

bool exchange_skipping([[maybe_unused]] handler *file, [[maybe_unused]] bool skips)
{
#if PKG_SKIPS_LOCKED_ROWS
  const bool skipped= state_of(file)->skip_locked;
  state_of(file)->skip_locked= skips;
  return skipped;
#else
  return false;
#endif
}

bool is_recognized(const trx_t *transaction, const THD *thd)
{
  return transaction && transaction->magic_n == TRX_MAGIC_N && transaction->mysql_thd == thd;
}

struct Untaken_row : Item_int
{
  Offer &offer;

  Untaken_row(THD *thd, Offer &offer) : Item_int(thd, 0), offer(offer) {}
  bool val_bool() override { return !offer.is_taken(btr_pcur_get_rec(offer.state->pcur)); }
  longlong val_int() override { return val_bool(); }
};

} // namespace

int read_past(handler *file, uchar *record, uint partition, pkg_row_taker taker, uint64_t &taken)
{
  THD *thd= file->table->in_use;
  Offer offer{state_of(file), partition, taker};
  Item *condition= offer.state->clust_index_was_generated ? new (thd->mem_root)
                                                                Untaken_row(thd, offer)
                                                          : nullptr;
  if (!condition)
    return file->index_next(record);
  const Pushed_condition pushed(file, offer.state, condition);
  offer.state->idx_cond= static_cast<ha_innobase *>(file);
  const int error= file->index_next(record);
  offer.state->idx_cond= nullptr;
  // They are for the conditions of users' queries.
  thd->status_var.ha_icp_attempts= thd->status_var.ha_icp_match= 0;
  taken+= offer.taken;
  return error;
}

bool is_recognized(handler *file, THD *thd)
{
  const row_prebuilt_t *state= state_of(file);
  return state->magic_n == ROW_PREBUILT_ALLOCATED && state->magic_n2 == ROW_PREBUILT_ALLOCATED &&
         is_recognized(state->trx, thd);
}

uint64_t store_of(const handler *file)
{
  const row_prebuilt_t *state= state_of(file);
  return state ? state->table->id : 0;
}

bool may_hide_rows([[maybe_unused]] handler *file)
{
#if PKG_HAS_BULK_LOAD
  const dict_table_t *table= state_of(file)->table;
  return are_locks_known(table) && __atomic_load_n(&table->n_lock_x_or_s, __ATOMIC_SEQ_CST);
#else
  return false;
#endif
}

void add_writers(handler *file, pkg_writers &writers)
{
  const row_prebuilt_t *state= state_of(file);
  dict_table_t *table= state->table;
  const bool has_written= state->trx->mod_tables.count(table);
  writers.own|= has_written;
  writers.others|=
      !are_locks_known(table) || __atomic_load_n(&table->locks.count, __ATOMIC_SEQ_CST) >
                                     (has_written || !state->sql_stat_start);
}

uint64_t writing_since(THD *thd, const handlerton *engine)
{
  const auto *transaction= static_cast<const trx_t *>(thd_get_ha_data(thd, engine));
  return is_recognized(transaction, thd) && transaction->id ? transaction->start_time : 0;
}

uint64_t count_equal(handler *file, uint index, const key_range &value)
{
  if (!is_recognized(file, current_thd))
    return 0;
  const Spare_search_keys spare(file, state_of(file));
  key_range end= value;
  end.flag= HA_READ_AFTER_KEY;
  page_range pages= unused_page_range;
  const ha_rows rows= spare ? file->records_in_range(index, &value, &end, &pages) : HA_POS_ERROR;
  return rows == HA_POS_ERROR ? 0 : rows;
}

bool might_wait(handler *file)
{
  pkg_writers writers{};
  if (!PKG_SKIPS_LOCKED_ROWS)
    add_writers(file, writers);
  return writers.others;
}

Gentle_locking::Gentle_locking(handler *file)
    : m_file(file), m_isolation(state_of(file)->trx->isolation_level),
      m_skipped_locked(exchange_skipping(file, true))
{
  state_of(file)->trx->isolation_level= TRX_ISO_READ_COMMITTED;
}

Gentle_locking::~Gentle_locking()
{
  state_of(m_file)->trx->isolation_level= m_isolation;
  exchange_skipping(m_file, m_skipped_locked);
}

} // namespace pkg::innodb
