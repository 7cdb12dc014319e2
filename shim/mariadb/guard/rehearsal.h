// Has the server build a CREATE TABLE's definition without creating the table. Only create.cc
// includes this. Functions return true on error, and raise no warning.
#pragma once

#include "mariadb/guard/facts.h"

#include <discover.h>
#include <sql_table.h>
#if PKG_HAS_DDL_LOG
#include <ddl_log.h>
#endif

namespace pkg::guard
{

// It works on copies, as each execution of a prepared statement does. Partitioning is left out.
class Rehearsal
{
public:
  Rehearsal(THD *thd, const TABLE_LIST *target, const Table_specification_st &options,
            const Alter_info &clauses)
      : m_thd(thd), m_target(target), m_options(options), m_clauses(clauses, thd->mem_root),
        m_result(thd, target->db, target->table_name)
  {
    m_options.alter_info= &m_clauses;
    m_options.alias= target->alias;
    m_options.data_file_name= m_options.index_file_name= nullptr;
    m_clauses.db= target->db;
    m_clauses.table_name= target->table_name;
  }

  ~Rehearsal() { my_free(const_cast<uchar *>(m_image.str)); }

  // For options that come straight from the parser.
  bool build_plain()
  {
    THD *thd= m_thd;
    const Silence silence(thd, false);
    Storage_engine_name *engine= thd->lex->m_sql_cmd->option_storage_engine_name();
    m_options.db_type= nullptr;
    if (compat::resolve_charset(thd, m_options, m_target->db.str) ||
        (engine->is_set() &&
         engine->resolve_storage_engine_with_error(thd, &m_options.db_type, false)))
      return true;
    if (!m_options.db_type)
      m_options.use_default_db_type(thd);
    promote_timestamp();
    return build(0);
  }

  bool build_selected(List<Item> &values)
  {
    THD *thd= m_thd;
    const Silence silence(thd, false);
    Private_share blank(thd, empty_clex_str, empty_clex_str);
    TABLE holder;
    holder.reset();
    holder.s= &blank.share;
    holder.in_use= thd;
    promote_timestamp();
    List_iterator_fast<Item> selected(values);
    while (Item *value= selected++)
    {
      Field *field= value->create_field_for_create_select(thd->mem_root, &holder);
      const bool is_column= value->type() == Item::FIELD_ITEM;
      Field *source= is_column ? static_cast<Item_field *>(value)->field : nullptr;
      Create_field *column= field ? new (thd->mem_root) Create_field(thd, field, source) : nullptr;
      if (!column || m_clauses.create_list.push_back(column, thd->mem_root))
        return true;
      // Neither takes room in a row, and both may name columns that were not selected.
      column->check_constraint= nullptr;
      if (source && source->default_value)
        column->default_value= nullptr;
      if (compat::may_be_null(*value))
        column->flags&= ~NOT_NULL_FLAG;
    }
    return build(values.elements);
  }

  // Some limits, such as InnoDB's on a row, show only when the engine creates the table.
  bool try_in_engine()
  {
    THD *thd= m_thd;
    char name[NAME_LEN], path[FN_REFLEN + 1];
    my_snprintf(name, sizeof name, "%s-pk_guard-%lx-%llx", tmp_file_prefix, current_pid,
                thd->thread_id);
    build_table_filename(path, sizeof path - 1, m_target->db.str, name, "", FN_IS_TMP);
    m_options.options|= HA_CREATE_TMP_ALTER;
    // The names of foreign keys may be in use by the table that is being replaced.
    List_iterator<Key> keys(m_clauses.key_list);
    while (const Key *key= keys++)
      if (key->type == Key::FOREIGN_KEY)
        keys.remove();
    // InnoDB would take the drop for the end of a failed CREATE ... SELECT, and commit.
    const DDL_options_st statement_options= thd->lex->create_info;
    thd->lex->create_info.set(DDL_options_st::OPT_NONE);

    const Silence silence(thd, false);
#ifdef WITH_WSREP
    const my_bool replicates= std::exchange(thd->variables.wsrep_on, false);
#endif
    const bool failed= create_and_drop(name, path);
    thd->lex->create_info.set(statement_options);
#ifdef WITH_WSREP
    thd->variables.wsrep_on= replicates;
#endif
    return failed;
  }

  const TABLE_SHARE *share() const { return &m_result.share; }

private:
  bool create_and_drop([[maybe_unused]] const char *name, const char *path)
  {
    handlerton *engine= m_options.db_type;
    const char *schema= m_target->db.str, *table= m_target->table_name.str;
#if PKG_HAS_DDL_LOG
    const LEX_CSTRING scratch= Lex_cstring_strlen(name), location= Lex_cstring_strlen(path);
    DDL_LOG_STATE after_crash{};
    const bool failed=
        ddl_log_create_table(&after_crash, engine, &location, &m_target->db, &scratch, false) ||
        ha_create_table(m_thd, path, schema, table, &m_options, &m_image, true);
    if (!failed)
      drop(engine, path);
    ddl_log_complete(&after_crash);
#else
    // A crash here leaves what one in an ALTER would: files that are named as temporary.
    const bool failed= ha_create_table(m_thd, path, schema, table, &m_options, &m_image);
    if (!failed)
      drop(engine, path);
    deletefrm(path);
#endif
    return failed;
  }

  void drop(handlerton *engine, const char *path)
  {
    engine->drop_table(engine, path);
#ifdef HLINDEX_TEMPLATE
    // A vector index is a hidden table of its own.
    for (uint i= share()->keys; i < share()->total_keys; i++)
    {
      char index_path[FN_REFLEN + HLINDEX_BUF_LEN];
      my_snprintf(index_path, sizeof index_path, "%s" HLINDEX_TEMPLATE, path, i);
      engine->drop_table(engine, index_path);
    }
#endif
  }

  void promote_timestamp()
  {
    if (!(m_thd->variables.option_bits & OPTION_EXPLICIT_DEF_TIMESTAMP))
      promote_first_timestamp_column(&m_clauses.create_list);
  }

  bool build(int selected)
  {
    THD *thd= m_thd;
    if (m_options.fix_create_fields(thd, &m_clauses, *m_target) ||
        m_options.check_fields(thd, &m_clauses, m_target->table_name, m_target->db, selected) ||
        check_engine(thd, m_target->db.str, m_target->table_name.str, &m_options))
      return true;
    // A stored constraint needs a name. The server chooses anew for those marked automatic.
    for (Virtual_column_info &check : m_clauses.check_constraint_list)
      if (check.automatic_name || !check.name.length)
      {
        check.automatic_name= true;
        static_cast<LEX_CSTRING &>(check.name)= {STRING_WITH_LEN("unnamed")};
      }

    partition_info *const partitioning= std::exchange(thd->work_part_info, nullptr);
    KEY *keys;
    uint key_count;
    handler *file=
        mysql_create_frm_image(thd, &m_options, &m_clauses, selected, &keys, &key_count, &m_image);
    thd->work_part_info= partitioning;
    const bool built= file && !thd->is_error();
    delete file;
    return !built ||
           m_result.share.init_from_binary_frm_image(thd, false, m_image.str, m_image.length);
  }

  THD *m_thd;
  const TABLE_LIST *m_target;
  Table_specification_st m_options;
  Alter_info m_clauses;
  LEX_CUSTRING m_image{};
  Private_share m_result;
};

} // namespace pkg::guard
