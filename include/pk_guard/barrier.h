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

/* DDL on tables or on a whole schema, as the server has parsed it. All text is UTF-8. */
typedef struct pkg_barrier_statement
{
  const pkg_table_name *tables; /* for a schema, the table's name is empty */
  size_t table_count;
  const pkg_text *tokens;
  size_t token_count;
  const pkg_ddl_column *new_columns; /* only their names, comments and ways to number */
  size_t new_column_count;
  pkg_text text;
  bool has_ansi_quotes;
  bool alters;
  bool deletes_rows;
  bool exchanges;
  bool selects;
  bool commits_later;
  bool is_tentative;
} pkg_barrier_statement;

typedef struct pkg_barrier_arrival
{
  pkg_text channel;
  const pkg_barrier_statement *statement;
  pkg_text id;    /* the GTID, or the place in the source's log */
  uint64_t time;  /* of the event */
  uint64_t event; /* by this the applier knows it again */
} pkg_barrier_arrival;

/* The session is the applier's. After a panic, each but the first stops the channel. */
typedef struct pkg_barrier_callbacks
{
  bool (*is_interested_in)(pkg_barrier_interest interest);
  /* Waits for the other channels. After false, the channel is stopping. */
  bool (*pass)(pkg_session *session, const pkg_barrier_arrival *arrival);
  pkg_barrier_ticket (*take_ticket)(pkg_session *session, pkg_text channel, uint64_t event);
  void (*has_applied)(pkg_text channel, bool has_succeeded);
  /* After false, the error has been reported. */
  bool (*admits_write)(pkg_session *session, pkg_text channel, pkg_table_name table);
} pkg_barrier_callbacks;

/* The callbacks stay valid for good. It comes before all other hooks, and goes after them. */
bool pkg_barrier_install(const pkg_barrier_callbacks *callbacks);
void pkg_barrier_remove(void);

/* Takes the lock that the server holds while it updates a variable, or lets it go. */
void pkg_barrier_lock_variables(bool locks);
bool pkg_barrier_has_channel(pkg_session *session, pkg_text name);
/* Sets the error of the session's channel. */
void pkg_barrier_report(pkg_session *session, unsigned code, pkg_text message);

/* These may be called during `pass`. */
bool pkg_barrier_commit_earlier_work(pkg_session *session);
bool pkg_barrier_is_stopping(pkg_session *session);
void pkg_barrier_show_state(pkg_session *session, pkg_text state);
/* A number that any DDL changes which must not run twice. False while the table is locked. */
bool pkg_barrier_identify(pkg_session *session, pkg_table_name table, bool exchanges,
                          uint64_t *identity);
/* Whether a statement and its GTID have been committed together. */
bool pkg_barrier_has_committed(pkg_text id);
