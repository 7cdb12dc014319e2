/* The accelerator: the shim reports row events and writes, and reads rows when Rust asks. */
#pragma once

/* Where a row lies. Positions ascend in the order of a table scan. */
typedef uint64_t pkg_position;

/* Reads the rows of one open table, for an applier or a build thread. */
typedef struct pkg_reader pkg_reader;

/* The search for the current row of an event, valid for the callback that carries it. */
typedef struct pkg_search pkg_search;

/* How the server would find an event's rows. It has no unique key for all of them. */
typedef enum pkg_stock_search
{
  PKG_STOCK_SCAN,
  /* Through an index that meets identical rows in scan order. */
  PKG_STOCK_WALK,
  /* Through an index that is ordered by columns the event lacks. */
  PKG_STOCK_WALK_IN_OWN_ORDER
} pkg_stock_search;

typedef struct pkg_event_facts
{
  uint64_t definition;
  uint64_t transaction;
  /* Not 0 for a parallel worker. A stream's transactions commit in the order of their sequence. */
  uint64_t commit_stream;
  uint64_t commit_sequence;
  bool is_xa;
  /* Its rows have positions, and every write to it is reported from now on. */
  bool addressable;
  /* The engine is InnoDB. The others lock whole tables. */
  bool locks_rows;
  pkg_stock_search stock_search;
  /* The server's own search can serve many rows in one pass. */
  bool stock_batches;
  bool has_whole_rows;
  /* The server retries the transaction if a row is not found. */
  bool miss_is_retried;
} pkg_event_facts;

/* The record buffers of a search. Its reads rewrite `row`. */
typedef struct pkg_records
{
  pkg_open_table table;
  pkg_reader *reader;
  const uint8_t *row;
  const uint8_t *wanted;
  size_t length;
  /* During next_candidate, as a hint: the event's bytes after the current before-image. */
  const uint8_t *rest;
  size_t rest_length;
  bool rest_starts_with_after_image;
} pkg_records;

typedef struct pkg_row_facts
{
  /* The server would take whichever row has this value of a unique key, without comparing. */
  bool has_unique_key;
  /* For this row, the server compares fewer columns than pkg_search_compares() said. */
  bool compares_less;
} pkg_row_facts;

typedef enum pkg_read_status
{
  PKG_READ_ROW,
  PKG_READ_NO_ROW,
  /* The reader keeps the error, to hand to the server. */
  PKG_READ_FAILED,
  /* The row lies where no position can point. */
  PKG_READ_UNSUPPORTED
} pkg_read_status;

typedef struct pkg_read
{
  pkg_read_status status;
  pkg_position position;
} pkg_read;

typedef enum pkg_route
{
  PKG_ROUTE_CANDIDATES,
  PKG_ROUTE_STOCK,
  /* The server searches for all the remaining rows together, if it can. */
  PKG_ROUTE_STOCK_FOR_REST
} pkg_route;

typedef enum pkg_answer
{
  /* The record holds a row for the server to compare. */
  PKG_CANDIDATE,
  PKG_NO_SUCH_ROW,
  /* As the next, but the row should not be there, so the search may wait for the event's end. */
  PKG_MISSED,
  /* Apply this row again, in the server's own way. */
  PKG_USE_STOCK,
  /* A read failed. */
  PKG_FAILED
} pkg_answer;

/* `record` is null for the side that an insert or a delete lacks. */
typedef struct pkg_row
{
  const uint8_t *record;
  pkg_position position;
} pkg_row;

typedef struct pkg_change
{
  pkg_open_table table;
  uint64_t transaction;
  size_t record_length;
  pkg_row old_row;
  pkg_row new_row;
} pkg_change;

typedef enum pkg_ending
{
  PKG_COMMIT,
  PKG_ROLLBACK,
  PKG_PARTIAL_ROLLBACK
} pkg_ending;

/* What the server has told InnoDB to rename or delete. */
typedef struct pkg_table_path
{
  pkg_table_name name;
  /* It is one partition of that table. */
  bool is_partition;
  /* The server has made the name up, while it replaces a table. */
  bool is_interim;
} pkg_table_path;

typedef struct pkg_altered_column
{
  pkg_text old_name;
  /* Empty if it is dropped. */
  pkg_text new_name;
} pkg_altered_column;

/* An ALTER in place that is about to commit. */
typedef struct pkg_alteration
{
  /* Under its old definition. */
  pkg_open_table table;
  const pkg_altered_column *columns;
  size_t column_count;
  bool adds_foreign_key;
} pkg_alteration;

typedef struct pkg_accelerator_callbacks
{
  /* One thread applies an event. begin_event may come without the last one's end_event. */
  void (*begin_event)(const pkg_event_facts *facts);
  /* Before each row. */
  pkg_route (*route_row)(pkg_search *search, const pkg_records *records);
  pkg_answer (*next_candidate)(pkg_search *search, const pkg_records *records, pkg_row_facts row);
  /* The server found a row its own way, passing over this many others. */
  void (*stock_searched)(uint64_t wasted_reads);
  /* After each row that a parallel worker has applied. False if a read failed. */
  bool (*row_applied)(pkg_search *search, const pkg_records *records);
  void (*end_event)(pkg_search *search, const pkg_records *records);

  /* From any thread. The next four are only worth calling for a store that is watched. */
  bool (*watches)(uint64_t store);
  /* After the engine has made the change. */
  void (*row_changed)(const pkg_change *change);
  /* Its rows change in a way that row_changed does not tell. */
  void (*rows_moved)(uint64_t store);
  /* A write began before the table was watched, and so cannot be described. */
  void (*write_missed)(uint64_t store);
  /* Around a time in which a foreign key may change its rows. An end may come with no beginning. */
  void (*cascade_begins)(uint64_t store, uint64_t session);
  void (*cascade_ends)(uint64_t store, uint64_t session);
  /*
    Before the engine ends the transaction. In a partial rollback of one that has written, `began`
    is its start in seconds since 1970. Otherwise it is 0.
  */
  void (*transaction_ends)(uint64_t transaction, pkg_ending how, uint64_t began);

  /* For every InnoDB table, watched or not. */
  void (*table_redefined)(pkg_table_name name);
  void (*columns_altered)(const pkg_alteration *alteration);
  void (*table_renamed)(pkg_table_path from, pkg_table_path to);
  void (*table_dropped)(pkg_table_path path, bool is_altering);
} pkg_accelerator_callbacks;

/* The callbacks stay in use for good, by calls that are in flight at removal. */
bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks);
void pkg_accelerator_remove(void);

/* Whether the event carries this column and the server compares it. */
bool pkg_search_compares(const pkg_search *search, uint32_t number);
bool pkg_search_cascades_into_table(const pkg_search *search);

/* The same for equal documents. Only a shim that reports PKG_DOCUMENT defines it. */
uint64_t pkg_document_digest(const uint8_t *bytes, size_t length);

/* During route_row only: unpacks into the record the current before-image, then each later one. */
bool pkg_search_next_image(pkg_search *search);
/* Likewise: how many rows share the current one's value in the index that the server would walk. */
uint64_t pkg_search_estimate_walk(pkg_search *search);

/*
  Publishes the read counters, and shows the applier as scanning or as waiting. False means stop: a
  KILL, or with `is_long` a STOP REPLICA.
*/
bool pkg_search_checkpoint(pkg_search *search, bool is_waiting, bool is_long);

/* An applier's reads lock rows, and come only during next_candidate and row_applied. */
pkg_read pkg_reader_read_at(pkg_reader *reader, pkg_position position);
pkg_read pkg_reader_read_from(pkg_reader *reader, pkg_position position);
pkg_read pkg_reader_read_next(pkg_reader *reader);
/*
  For a build thread: reads the next row that `takes` does not take. InnoDB offers it rows without
  leaving its page, which is several times as fast. It may not offer any. `takes` must not wait.
*/
typedef struct pkg_row_taker
{
  bool (*takes)(void *context, pkg_position position);
  void *context;
} pkg_row_taker;
pkg_read pkg_reader_read_past(pkg_reader *reader, pkg_row_taker taker);
/* For InnoDB: a row that another transaction has locked counts as none, and no gap is locked. */
pkg_read pkg_reader_try_read_at(pkg_reader *reader, pkg_position position);
/* Gives back the lock that the call above has just taken, if it took a new one. */
void pkg_reader_unlock_row(pkg_reader *reader);
