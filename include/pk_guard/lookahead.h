/* Looking ahead in the relay log: where the appliers are, what lies before them, and its pages. */
#pragma once

/* A row event that this thread is applying to an InnoDB table, valid for the call that carries it.
 */
typedef struct pkg_applied_event pkg_applied_event;

/* The start of an event in a relay log. Those of one compressed transaction have the same. */
typedef struct pkg_log_place
{
  pkg_text file;
  uint64_t offset;
} pkg_log_place;

typedef struct pkg_bytes
{
  const uint8_t *data;
  size_t length;
} pkg_bytes;

#define PKG_KEY_NONE UINT32_MAX

typedef struct pkg_applied_facts
{
  /* The file is empty if the event comes from no relay log. */
  pkg_log_place place;
  /* The source's number for the table. */
  uint64_t table_id;
  pkg_open_table table;
  /* The key by which the server would find this event's rows. */
  uint32_t search_key;
  pkg_bytes images;
} pkg_applied_facts;

pkg_applied_facts pkg_applied_event_facts(const pkg_applied_event *event);
pkg_applied_event *pkg_search_event(pkg_search *search);

typedef struct pkg_logged_table
{
  /* The source logs this many of the table's first columns. 0 if it has others, or other types. */
  uint32_t columns;
  uint32_t record_length;
  uint32_t key_count;
  uint32_t primary_key;
  bool has_partitions;
  /* As a child or as a parent. */
  bool has_foreign_keys;
} pkg_logged_table;

pkg_logged_table pkg_applied_event_table(const pkg_applied_event *event);

typedef struct pkg_packing
{
  /* The bytes that it takes in a record. */
  uint32_t size;
  /* Not 0 for a CHAR, which is logged with a length and without its padding. */
  uint32_t length_bytes;
  uint8_t padding[4];
} pkg_packing;

pkg_packing pkg_table_packing(const pkg_table *table, uint32_t number);

typedef struct pkg_key
{
  /* It is a B-tree of stored columns. */
  bool is_plain;
  bool is_unique;
} pkg_key;

pkg_key pkg_table_key(const pkg_table *table, uint32_t number);
bool pkg_table_key_has_column(const pkg_table *table, uint32_t key, uint32_t column);

/* MySQL's coordinator is about to give a transaction to a worker. */
typedef struct pkg_scheduled_transaction
{
  /* Of the event after its GTID event. */
  pkg_log_place place;
  /* Its number in the source's binary log, and that of the last one that it has to wait for. */
  uint64_t sequence;
  uint64_t awaits;
  bool has_statements;
  /* Workers commit in the log's order, and try again after a deadlock. */
  bool keeps_order;
  /* How many sources the server has, or 0 if that cannot be told now. */
  uint32_t sources;
} pkg_scheduled_transaction;

typedef struct pkg_lookahead_callbacks
{
  /* Tells whether row_applied is to follow each row. `is_scheduled` says that `schedule` may come.
   */
  bool (*event_begins)(pkg_applied_event *event, bool is_scheduled);
  void (*row_applied)(pkg_applied_event *event);
  /* Gives what `awaits` is to be. */
  uint64_t (*schedule)(const pkg_scheduled_transaction *transaction);
} pkg_lookahead_callbacks;

/* A second call only changes whether tables with a primary key are reported. */
bool pkg_lookahead_install(const pkg_lookahead_callbacks *callbacks, bool serves_keyed);
void pkg_lookahead_remove(void);

/* One file of a relay log. It holds no lock, and needs nothing of its channel. */
typedef struct pkg_log_file pkg_log_file;

typedef enum pkg_logged_kind
{
  /* The file has no more events for now. */
  PKG_LOGGED_NOTHING,
  /* The next one is incomplete, damaged or too large. */
  PKG_LOGGED_UNREADABLE,
  /* It gives a table its number. */
  PKG_LOGGED_MAPPING,
  PKG_LOGGED_INSERTS,
  PKG_LOGGED_UPDATES,
  /* Each after-image begins with options, and may hold changes to JSON values. */
  PKG_LOGGED_PARTIAL_UPDATES,
  PKG_LOGGED_DELETES,
  /* BEGIN, or the text of a statement whose rows follow. */
  PKG_LOGGED_PREAMBLE,
  PKG_LOGGED_COMMIT,
  PKG_LOGGED_OTHER
} pkg_logged_kind;

/* It is valid until the file's next call. */
typedef struct pkg_logged_event
{
  pkg_logged_kind kind;
  uint64_t offset;
  uint64_t table_id;
  /* Of a mapping. */
  pkg_table_name name;
  /* Of rows: a bit for each column that a row's first image has, and its second. */
  uint32_t columns;
  pkg_bytes first_columns, second_columns, images;
} pkg_logged_event;

/* These need a session, and leave it without an error. Null if the file cannot be read. */
pkg_log_file *pkg_log_file_open(pkg_log_place place);
pkg_logged_event pkg_log_file_next(pkg_log_file *file);
void pkg_log_file_close(pkg_log_file *file);

typedef struct pkg_buffer_pool
{
  uint64_t pages;
  /* How often a page was not there. */
  uint64_t reads;
} pkg_buffer_pool;

/* It needs a session that holds no lock. */
pkg_buffer_pool pkg_innodb_buffer_pool(void);

/* The name of innodb_change_buffering's value. It is "none" where there is no change buffer. */
pkg_text pkg_innodb_change_buffering(void);

/*
  These work on the record of a table that was opened with PKG_TO_FETCH. They lock no row, raise
  nothing that outlasts the table, and count in no status variable. They ignore a column, a key or
  a partition that the table lacks.
*/
void pkg_fetch_clear(pkg_builder *builder);
/* Null data is SQL's NULL. A value that does not fit is cut. */
void pkg_fetch_set(pkg_builder *builder, uint32_t column, pkg_bytes value);
/* Both read a row into the record. The second finds it by the record's values in that key. */
bool pkg_fetch_row_at(pkg_builder *builder, pkg_position position);
bool pkg_fetch_row_by(pkg_builder *builder, uint32_t key);
/* Notes where the record's entry in a key lies or would lie. The next call reads all those pages.
 */
void pkg_fetch_note_entry(pkg_builder *builder, uint32_t key);
void pkg_fetch_entries(pkg_builder *builder);
