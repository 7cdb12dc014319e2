// What Rust asks about the replica's tables while a channel is at the gate.
#include "mariadb/barrier/statement.h"

#include <discover.h>
#include <sql_base.h>
#include <sql_table.h>
#include <sql_trigger.h>
#include <transaction.h>

using namespace pkg;
using namespace pkg::barrier;

// Each new definition has a random version in its .frm. What leaves that alone, such as TRUNCATE,
// may run twice, apart from EXCHANGE PARTITION, which renames files.
bool pkg_barrier_identify(pkg_session *session, pkg_table_name name, pkg_barrier_aspect aspect,
                          pkg_barrier_identity *identity)
{
  THD *thd= thd_of(session);
  const char *schema= terminated(thd, name.schema);
  const char *table= terminated(thd, name.table);
  if (!schema || !table)
    return false;
  char path[FN_REFLEN + 1];
  const auto find= [&](const char *extension)
  {
    MY_STAT status;
    build_table_filename(path, FN_REFLEN, schema, table, extension, 0);
    return my_stat(path, &status, MYF(0)) ? uint64_t(status.st_ino) : 0;
  };
  *identity= {};
  if (aspect == PKG_DATA_FILE)
    identity->number= find(".ibd") ^ find(".MYD") ^ find(".MAD");
  else if (!name.table.length)
    identity->number= find("") != 0;
  else if (aspect == PKG_TRIGGER)
    identity->number= find(".TRN") != 0;
  else if ((identity->exists= find(reg_ext)))
  {
    build_table_filename(path, FN_REFLEN, schema, table, "", 0);
    const uchar *definition;
    size_t length;
    if (readfrm(path, &definition, &length))
      return false;
    identity->number= my_checksum(0, definition, length);
    my_free(const_cast<uchar *>(definition));
  }
  return true;
}

static bool refer_to(THD *thd, pkg_table_name name, TABLE_LIST &reference)
{
  const LEX_CSTRING schema{terminated(thd, name.schema), name.schema.length};
  const LEX_CSTRING table{terminated(thd, name.table), name.table.length};
  if (schema.str && table.str)
    reference.init_one_table(&schema, &table, nullptr, TL_READ);
  return schema.str && table.str;
}

// The session is between two groups, and so in no transaction.
bool pkg_barrier_is_empty(pkg_session *session, pkg_table_name name)
{
  THD *thd= thd_of(session);
  const Silence silence(thd, true);
  TABLE_LIST wanted;
  if (!refer_to(thd, name, wanted))
    return false;
  int error= 0;
  if (TABLE *table= open_ltable(thd, &wanted, TL_READ, 0))
  {
    table->use_all_columns();
    if (!table->file->ha_rnd_init(true))
    {
      error= table->file->ha_rnd_next(table->record[0]);
      table->file->ha_rnd_end();
    }
  }
  trans_commit_stmt(thd);
  trans_commit(thd);
  close_thread_tables(thd);
  thd->release_transactional_locks();
  return error == HA_ERR_END_OF_FILE;
}

// All workers of a channel share one list, under `data_lock`.
bool pkg_barrier_is_temporary(pkg_session *session, pkg_table_name name)
{
  THD *thd= thd_of(session);
  TABLE_LIST wanted;
  return refer_to(thd, name, wanted) && thd->find_tmp_table_share(&wanted);
}

// The statement is still the session's current one.
pkg_table_name pkg_barrier_table_of_trigger(pkg_session *session, pkg_table_name)
{
  THD *thd= thd_of(session);
  const Silence silence(thd, true);
  TABLE_LIST *table= nullptr;
  if (add_table_for_trigger(thd, thd->lex->spname, true, &table) || !table)
    return {};
  return {text(table->db), text(table->table_name)};
}
