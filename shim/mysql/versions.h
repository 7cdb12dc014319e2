// All that the shim knows of MySQL's versions. No other file tests one.
//
// The shim uses the names of the newest server, which older ones get here. A difference in
// behaviour is a named feature. What a patch release may change is found out by the compiler.
#pragma once

#include <mysql_version.h>

#if MYSQL_VERSION_ID < 80030 || (MYSQL_VERSION_ID >= 80100 && MYSQL_VERSION_ID < 80400)
#error "pk_guard needs MySQL 8.0.30 or a later 8.0, or else 8.4 or later"
#endif

#include <type_traits>

#include <sql/sql_class.h>

// Newer servers include these in the header above.
#include <mysql/plugin.h>
#include <scope_guard.h>
#include <sql/error_handler.h>

// slave_rows_search_algorithms can make the applier search for each row by itself.
#define PKG_HAS_CHOICE_OF_SEARCH (MYSQL_VERSION_ID < 80400)
// With replica_parallel_workers = 0, the thread that reads the relay log also applies it.
#define PKG_HAS_SINGLE_APPLIER (MYSQL_VERSION_ID < 90700)
// replica_parallel_type = DATABASE. Its class went at some release of 9.
#define PKG_HAS_SCHEDULER_BY_SCHEMA (MYSQL_VERSION_ID < 90000)
// UNTIL SQL_AFTER_GTIDS works with workers, and takes each GTID that it is asked about as applied.
#define PKG_NOTES_DISPATCHED_GTIDS (MYSQL_VERSION_ID >= 80400)
// open_table_from_share crashes if an engine gives it no handler. 8.4.8 no longer does.
#define PKG_DESTROYS_NULL_HANDLER (MYSQL_VERSION_ID >= 80400 && MYSQL_VERSION_ID < 90700)
// A source can mark the next transaction as independent of a CREATE TABLE ... SELECT with a key.
#define PKG_OVERLAPS_CREATE_SELECT (MYSQL_VERSION_ID < 90700)
// The events of a compressed transaction can be read without a session's help.
#if __has_include(<sql/binlog/decompressing_event_object_istream.h>)
#define PKG_HAS_PAYLOAD_READER 1
#else
#define PKG_HAS_PAYLOAD_READER 0
#endif
// The applier copes with a generated invisible key that only the source or the replica has.
#if __has_include(<sql/changestreams/misc/replicated_columns_view.h>)
#include <sql/changestreams/misc/replicated_columns_view.h>
#define PKG_MAPS_GENERATED_KEYS 1
#else
#define PKG_MAPS_GENERATED_KEYS 0
#endif

#if MYSQL_VERSION_ID < 80032
using Table_ref= TABLE_LIST;
#define make_table_ref make_table_list
#endif

#ifndef ER_REPLICA_IGNORED_TABLE
#define ER_REPLICA_IGNORED_TABLE ER_SLAVE_IGNORED_TABLE
#define ER_REPLICA_RELAY_LOG_READ_FAILURE ER_SLAVE_RELAY_LOG_READ_FAILURE
#endif

#if MYSQL_VERSION_ID < 80400
namespace mysql::binlog
{
namespace event= ::binary_log;
}
#define MY_SQL_PARSER_STYPE YYSTYPE
#define my_sql_parser_lex MYSQLlex
#define is_any_gtid_event is_gtid_event
#define global_tsid_lock global_sid_lock
#define get_tsid get_sid
#endif

#if !__has_include(<sql/binlog_index.h>)
using Log_info= struct LOG_INFO;
#endif

namespace pkg::compat
{

// Of two overloads that take this, the one with `int` is chosen if it compiles.
constexpr int NEWEST= 0;

// The caller holds global_tsid_lock.
template <typename Id> bool parse(Id &gtid, const char *text)
{
#if MYSQL_VERSION_ID >= 80400
  return gtid.parse(global_tsid_map, text) == mysql::utils::Return_status::ok;
#else
  return gtid.parse(global_sid_map, text) == RETURN_STATUS_OK;
#endif
}

// Whether InnoDB runs a foreign key's cascade by itself, with no call of the child's handler.
inline bool cascades_in_engine([[maybe_unused]] THD *thd)
{
#ifdef OPTION_USE_SQL_FOREIGN_KEY_HANDLING
  return !is_sql_fk_checks_enabled(thd);
#else
  return true;
#endif
}

// On a source, where the event's own m_table is not set.
template <typename Event> const TABLE *table_behind(const Event *event)
{
#if PKG_MAPS_GENERATED_KEYS
  return event->m_column_view->m_table;
#else
  return event->m_fields.m_table;
#endif
}

// Whether the source and the replica agree on having a generated invisible key.
template <typename Logged>
bool agree_on_key([[maybe_unused]] const Logged *source, [[maybe_unused]] bool replica_has_it)
{
#if PKG_MAPS_GENERATED_KEYS
  return source->is_gipk_present_on_source_table() == replica_has_it;
#else
  return true;
#endif
}

// The relay log that a worker's job was read from. Early releases of 8.0 keep only its number.
template <typename Channel, typename Job>
auto file_of(Channel *, const Job &job, int) -> decltype(+job.event_relay_log_name)
{
  return job.event_relay_log_name;
}

template <typename Channel, typename Job>
const char *file_of(Channel *channel, const Job &job, long)
{
  thread_local char name[FN_REFLEN + 1];
  channel->relay_log_number_to_name(job.relay_number, name);
  return name;
}

// The one that the coordinator is reading, spelt as `file_of` spells it.
template <typename Job, typename Channel>
auto file_being_read(Channel *channel, int)
    -> decltype(+std::declval<const Job &>().event_relay_log_name)
{
  return channel->get_event_relay_log_name();
}

template <typename Job, typename Channel> const char *file_being_read(Channel *channel, long)
{
  return file_of(channel, Job{nullptr, channel->get_event_relay_log_number(), 0}, NEWEST);
}

template <typename Load> bool is_bulk([[maybe_unused]] const Load *load)
{
#if MYSQL_VERSION_ID >= 80400
  return load->m_is_bulk_operation;
#else
  return false;
#endif
}

template <typename File> auto format_of(const File &file, int) -> decltype(file.file_info.filetype)
{
  return file.file_info.filetype;
}

template <typename File> auto format_of(const File &file, long) { return file.filetype; }

// Has the applier call `action` once its statement is parsed and has passed the filters. False if
// this release cannot.
template <typename Context, typename Action>
auto run_after_filters(Context &session, Action action, int)
    -> decltype(session.post_filters_actions(), true)
{
  session.post_filters_actions().push_back(action);
  return true;
}

template <typename Context, typename Action> bool run_after_filters(Context &, Action, long)
{
  return false;
}

} // namespace pkg::compat
