/* The barrier: the shim shows Rust each channel's DDL before the server starts on it. */
#pragma once

typedef enum pkg_barrier_interest
{
  PKG_WATCHES_DDL,
  PKG_WATCHES_WRITES,
  PKG_HAS_TICKETS
} pkg_barrier_interest;

typedef enum pkg_barrier_ticket
{
  PKG_NO_TICKET,
  PKG_TICKET_RUN, /* `has_applied` must follow */
  PKG_TICKET_SKIP,
  PKG_TICKET_REFUSED /* the error has been reported */
} pkg_barrier_ticket;

typedef enum pkg_barrier_command
{
  PKG_BARRIER_OTHER,
  PKG_BARRIER_CREATE_TABLE,
  PKG_BARRIER_ALTER_TABLE,
  PKG_BARRIER_INDEX,
  PKG_BARRIER_RENAME_TABLE,
  PKG_BARRIER_TRUNCATE,
  PKG_BARRIER_DROP_TABLE,
  PKG_BARRIER_CREATE_SCHEMA,
  PKG_BARRIER_DROP_SCHEMA,
  PKG_BARRIER_CREATE_TRIGGER,
  PKG_BARRIER_DROP_TRIGGER
} pkg_barrier_command;

/* What the server's parser has found. All text is UTF-8. Rust's `Traits` explains the flags. */
typedef struct pkg_barrier_statement
{
  pkg_barrier_command command;
  const pkg_table_name *tables;
  size_t table_count;
  pkg_table_name name;    /* of the schema, the trigger, or the table that an ALTER makes */
  const pkg_text *pieces; /* what lies between the tokens, and the tokens, in turn */
  size_t piece_count;
  const pkg_ddl_column *new_columns; /* only their names, comments and ways to number */
  size_t new_column_count;
  uint64_t sql_mode;
  bool has_ansi_quotes;
  bool is_temporary;
  bool is_conditional;
  bool replaces;
  bool ignores;
  bool is_like;
  bool selects;
  bool commits_later;
  bool is_tentative;
  bool renames;
  bool moves_tablespace;
  bool maintains_partitions;
  bool truncates_partitions;
  bool drops_partitions;
  bool exchanges_partition;
  bool converts_table;
  bool converts_partition;
} pkg_barrier_statement;

/* What runs in the place of an event's statement. It is UTF-8, and has a terminator. */
typedef struct pkg_barrier_sql
{
  pkg_text text;
  uint64_t sql_mode;
} pkg_barrier_sql;

typedef enum pkg_barrier_aspect
{
  PKG_DEFINITION, /* of a table, or with no table's name, of a schema */
  PKG_DATA_FILE,
  PKG_TRIGGER
} pkg_barrier_aspect;

typedef struct pkg_barrier_identity
{
  uint64_t number; /* any DDL changes it which must not run twice; the record keeps it */
  bool exists;
} pkg_barrier_identity;

typedef struct pkg_barrier_arrival
{
  pkg_text channel;
  const pkg_barrier_statement *statement;
  pkg_text id;    /* the GTID, or the place in the source's log */
  uint64_t time;  /* of the event */
  uint64_t event; /* by this the applier knows it again */
} pkg_barrier_arrival;

/* The session is the applier's. After a panic, each but the first and the last stops the channel.
 */
typedef struct pkg_barrier_callbacks
{
  bool (*is_interested_in)(pkg_barrier_interest interest);
  /* Waits for the other channels. After false, the channel is stopping. */
  bool (*pass)(pkg_session *session, const pkg_barrier_arrival *arrival);
  /* With PKG_TICKET_RUN it may fill `instead`, which is valid until the thread's next call. */
  pkg_barrier_ticket (*take_ticket)(pkg_session *session, pkg_text channel, uint64_t event,
                                    pkg_barrier_sql *instead);
  void (*has_applied)(pkg_text channel, bool has_succeeded);
  /* After false, the error has been reported. */
  bool (*admits_write)(pkg_session *session, pkg_text channel, pkg_table_name table);
  /* Whether it is a work table that only the shard has. */
  bool (*skips_writes)(pkg_text channel, pkg_table_name table);
} pkg_barrier_callbacks;

/* The callbacks stay valid for good. It comes before all other hooks, and goes after them. */
bool pkg_barrier_install(const pkg_barrier_callbacks *callbacks);
void pkg_barrier_remove(void);

bool pkg_barrier_has_channel(pkg_session *session, pkg_text name);
/* Sets the error of the session's channel. */
void pkg_barrier_report(pkg_session *session, unsigned code, pkg_text message);

/* These may be called during `pass`. */
bool pkg_barrier_commit_earlier_work(pkg_session *session);
bool pkg_barrier_is_stopping(pkg_session *session);
void pkg_barrier_show_state(pkg_session *session, pkg_text state);
/* False while the object is locked. */
bool pkg_barrier_identify(pkg_session *session, pkg_table_name name, pkg_barrier_aspect aspect,
                          pkg_barrier_identity *identity);
/* False also if the table cannot be read. */
bool pkg_barrier_is_empty(pkg_session *session, pkg_table_name table);
/* In the session that logged the statement. */
bool pkg_barrier_is_temporary(pkg_session *session, pkg_table_name table);
/* For the trigger that the statement names. Empty if there is none. */
pkg_table_name pkg_barrier_table_of_trigger(pkg_session *session, pkg_table_name trigger);
/* Whether a statement and its GTID have been committed together. */
bool pkg_barrier_has_committed(pkg_text id);
