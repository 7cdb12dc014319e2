#include "mariadb/accelerator/innodb.h"

// InnoDB's build sets these by default, and records them in no header.
#define BTR_CUR_ADAPT
#define BTR_CUR_HASH_ADAPT

#include <univ.i>

#include <dict0mem.h>
#include <row0mysql.h>
#include <trx0trx.h>

#include <../handler/ha_innodb.h>

namespace pkg::innodb
{
namespace
{

row_prebuilt_t *state_of(handler *file) { return static_cast<ha_innobase *>(file)->m_prebuilt; }

bool is_recognized(const trx_t *transaction, const THD *thd)
{
  return transaction && transaction->magic_n == TRX_MAGIC_N && transaction->mysql_thd == thd;
}

} // namespace

bool is_recognized(handler *file, THD *thd)
{
  const row_prebuilt_t *state= state_of(file);
  return state->magic_n == ROW_PREBUILT_ALLOCATED && state->magic_n2 == ROW_PREBUILT_ALLOCATED &&
         is_recognized(state->trx, thd);
}

void add_writers(handler *file, pkg_writers &writers)
{
  const row_prebuilt_t *state= state_of(file);
  dict_table_t *table= state->table;
  const bool has_written= state->trx->mod_tables.count(table);
  // A server without the adaptive hash index keeps the list elsewhere, as these neighbours show.
  const bool is_list_known= table->mdl_name.m_name == table->name.m_name && table->n_ref_count;
  writers.own|= has_written;
  writers.others|= !is_list_known || __atomic_load_n(&table->locks.count, __ATOMIC_SEQ_CST) >
                                         (has_written || !state->sql_stat_start);
}

uint64_t writing_since(THD *thd, const handlerton *engine)
{
  const auto *transaction= static_cast<const trx_t *>(thd_get_ha_data(thd, engine));
  return is_recognized(transaction, thd) && transaction->id ? transaction->start_time : 0;
}

Gentle_locking::Gentle_locking(handler *file)
    : m_file(file), m_isolation(state_of(file)->trx->isolation_level),
      m_skipped_locked(state_of(file)->skip_locked)
{
  state_of(file)->trx->isolation_level= TRX_ISO_READ_COMMITTED;
  state_of(file)->skip_locked= true;
}

Gentle_locking::~Gentle_locking()
{
  state_of(m_file)->trx->isolation_level= m_isolation;
  state_of(m_file)->skip_locked= m_skipped_locked;
}

} // namespace pkg::innodb
