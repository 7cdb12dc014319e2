// All that the shim knows of MariaDB's versions. No other file tests one.
//
// A difference in behaviour is a named feature, and one in spelling is a wrapper. What a patch
// release may change is found out by the compiler instead.
#pragma once

#include <my_global.h>

#include <mysql_version.h>

#if MYSQL_VERSION_ID < 100523
#error "pk_guard needs MariaDB 10.5.23 or later"
#endif

#include <utility>

#include <sql_class.h>

// A locking read can pass over the rows that are locked.
#define PKG_SKIPS_LOCKED_ROWS (MYSQL_VERSION_ID >= 100600)
// InnoDB can load an empty table under a table lock, and hold the rows back until it is done.
#define PKG_HAS_BULK_LOAD (MYSQL_VERSION_ID >= 100600)
// InnoDB's mutexes are of a kind that its build chooses, and its tables have no second name.
#define PKG_HAS_OLD_INNODB_LATCHES (MYSQL_VERSION_ID < 100600)
// After a crash, the server finishes or undoes the DDL that it has noted in a log.
#define PKG_HAS_DDL_LOG (MYSQL_VERSION_ID >= 100600)
// An ALTER can be logged at its start and again at its end.
#define PKG_HAS_TWO_PHASE_ALTER (MYSQL_VERSION_ID >= 100800)
// find_row compares only the columns that an event supplies, and uses key prefixes.
#define PKG_COMPARES_SUPPLIED_COLUMNS (MYSQL_VERSION_ID >= 110200)
// An ALTER that copies a table lets writers run, and keeps their changes as row events.
#define PKG_HAS_ONLINE_COPY (MYSQL_VERSION_ID >= 110200)

#ifndef TL_FIRST_WRITE
#define TL_FIRST_WRITE TL_WRITE_ALLOW_WRITE
#endif

#ifndef OPTION_BINLOG_THIS_TRX
#define OPTION_BINLOG_THIS_TRX OPTION_KEEP_LOG
#endif

#ifndef HA_FULLTEXT_legacy
#define HA_FULLTEXT_legacy HA_FULLTEXT
#define HA_SPATIAL_legacy HA_SPATIAL
#endif

// No statement has these flags before 10.7.
#ifndef ALTER_PARTITION_CONVERT_IN
#define ALTER_PARTITION_CONVERT_IN 0
#define ALTER_PARTITION_CONVERT_OUT 0
#endif

namespace pkg::compat
{

inline bool may_be_null(const Item &item)
{
#if MYSQL_VERSION_ID >= 100600
  return item.maybe_null();
#else
  return item.maybe_null;
#endif
}

inline void mark_fixed(Item_user_var_as_out_param &item)
{
#if MYSQL_VERSION_ID >= 100600
  item.base_flags|= item_base_t::FIXED;
#else
  item.fixed= true;
#endif
}

// Since 11.5, a driver can ask for the id of each row of a batch.
inline void forget_ids_of_batch([[maybe_unused]] THD *thd)
{
#if MYSQL_VERSION_ID >= 110500
  for (size_t i= 0; thd->unit_results && i < thd->unit_results->elements; i++)
    dynamic_element(thd->unit_results, i, unit_results_desc *)->generated_id= 0;
#endif
}

// Since 11.7, vector indexes follow the others.
inline uint index_count(const TABLE_SHARE *share)
{
#if MYSQL_VERSION_ID >= 110700
  return share->total_keys;
#else
  return share->keys;
#endif
}

// Before 10.8, DESC is read and ignored.
inline bool is_descending([[maybe_unused]] const Key_part_spec &part)
{
#if MYSQL_VERSION_ID >= 100800
  return !part.asc;
#else
  return false;
#endif
}

// Sets the session's binlog_alter_two_phase, and returns what it was.
inline bool exchange_two_phase_alter([[maybe_unused]] THD *thd, [[maybe_unused]] bool is_on)
{
#if PKG_HAS_TWO_PHASE_ALTER
  return std::exchange(thd->variables.binlog_alter_two_phase, is_on);
#else
  return false;
#endif
}

// What CREATE TABLE does to the character set that the parser has left. True on error.
inline bool resolve_charset([[maybe_unused]] THD *thd, Table_specification_st &options,
                            [[maybe_unused]] const char *schema)
{
#if MYSQL_VERSION_ID >= 100900
  return options.resolve_to_charset_collation_context(
      thd, thd->charset_collation_context_create_table_in_db(schema));
#else
  if ((options.used_fields & (HA_CREATE_USED_DEFAULT_CHARSET | HA_CREATE_USED_CHARSET)) ==
      HA_CREATE_USED_CHARSET)
  {
    options.used_fields^= HA_CREATE_USED_DEFAULT_CHARSET | HA_CREATE_USED_CHARSET;
    options.default_table_charset= std::exchange(options.alter_table_convert_to_charset, nullptr);
  }
  return false;
#endif
}

inline bool table_exists(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &name,
                         handlerton **engine)
{
#if MYSQL_VERSION_ID >= 110500
  return ha_table_exists(thd, &schema, &name, nullptr, engine);
#elif MYSQL_VERSION_ID >= 100600
  return ha_table_exists(thd, &schema, &name, nullptr, nullptr, engine);
#else
  return ha_table_exists(thd, &schema, &name, engine);
#endif
}

inline void init_private_share(THD *thd, TABLE_SHARE *share, const char *schema, const char *table,
                               const char *path)
{
#if MYSQL_VERSION_ID >= 110700
  init_tmp_table_share(thd, share, schema, 0, table, path, true);
#else
  init_tmp_table_share(thd, share, schema, 0, table, path);
#endif
}

inline void count_rows_read(handler *file, uint64_t rows)
{
#if MYSQL_VERSION_ID >= 110500
  file->rows_stats.read+= rows;
#else
  file->rows_read+= rows;
#endif
}

// Since 11.5, a current row ends at a later time than a source before that has logged.
inline void extend_current_period([[maybe_unused]] TABLE *table,
                                  [[maybe_unused]] rpl_group_info *rgi)
{
#if MYSQL_VERSION_ID >= 110500
  table->vers_fix_old_timestamp(rgi);
#endif
}

// Null at the end of the file, and on error. It logs nothing about an event that is still being
// written. `Event` is Log_event, to which patch releases have added the first of these two ways.
template <typename Event, typename Format>
auto read_event(IO_CACHE *file, int *error, const Format *format, my_bool checks)
    -> decltype(Event::read_log_event(file, error, format, checks, false))
{
  return Event::read_log_event(file, error, format, checks, false);
}

template <typename Event, typename Format>
auto read_event(IO_CACHE *file, int *error, const Format *format, my_bool checks)
    -> decltype(Event::read_log_event(file, format, checks))
{
  const my_off_t start= my_b_tell(file);
  String bytes;
  if (Event::read_log_event(file, &bytes, format, {}))
  {
    *error= file->error || bytes.length();
    return nullptr;
  }
  my_b_seek(file, start);
  Event *event= Event::read_log_event(file, format, checks);
  *error= !event;
  return event;
}

} // namespace pkg::compat
