/* The accelerator: the shim reports row events and writes, and reads rows when Rust asks. */
#pragma once

/* Where a row lies. Positions ascend in the order of a table scan. */
typedef uint64_t pkg_position;

/* The search for the current row of an event, valid for the callback that carries it. */
typedef struct pkg_search pkg_search;

/* How the server would find an event's rows. It has no unique key for all of them. */
typedef enum pkg_stock_way
{
  PKG_STOCK_SCAN,
  /* Through an index that meets identical rows in scan order. */
  PKG_STOCK_WALK,
  /* Through an index that is ordered by columns the event lacks. */
  PKG_STOCK_WALK_IN_OWN_ORDER
} pkg_stock_way;

typedef struct pkg_event_facts
{
  /* Names one definition of one table. */
  uint64_t table;
  uint64_t transaction;
  /* Its rows have positions, and every write to it is reported from now on. */
  bool addressable;
  bool transactional;
  /* A scan can start anywhere, and go on after a change to the row that it stands on. */
  bool resumable;
  pkg_stock_way stock_way;
  bool has_whole_rows;
  /* The server retries the transaction if a row is not found. */
  bool miss_is_retried;
  /* A cascade into it would add a history row, which is not reported. */
  bool cascades_add_rows;
} pkg_event_facts;

/* The record buffers of a search. Its reads rewrite `row`. */
typedef struct pkg_records
{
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
  /* For this row, the server compares fewer columns than pkg_search_column() said. */
  bool compares_less;
} pkg_row_facts;

typedef enum pkg_storage
{
  PKG_FIXED,
  /* A little-endian length, then the bytes. */
  PKG_VARYING,
  /* A little-endian length, then a pointer to the bytes. */
  PKG_BLOB,
  /* Stored as a BLOB, but equal values may differ in their bytes: MySQL's JSON. */
  PKG_DOCUMENT
} pkg_storage;

/* Bits in the two bytes at `offset`, read as a little-endian number. */
typedef struct pkg_bits
{
  uint32_t offset;
  uint16_t mask;
} pkg_bits;

typedef struct pkg_column
{
  uint32_t offset;
  pkg_storage storage;
  /* Of the value if it is fixed, and otherwise of its length. */
  uint32_t length;
  pkg_bits null;
  pkg_bits high_bits;
  /* The event carries it and the server compares it. */
  bool compared;
} pkg_column;

typedef enum pkg_read_status
{
  PKG_READ_ROW,
  PKG_READ_NO_ROW,
  /* The search keeps the error, to hand to the server. */
  PKG_READ_FAILED,
  /* The row lies where no position can point. */
  PKG_READ_UNSUPPORTED
} pkg_read_status;

typedef struct pkg_read
{
  pkg_read_status status;
  pkg_position position;
} pkg_read;

typedef enum pkg_answer
{
  /* The record holds a row for the server to compare. */
  PKG_CANDIDATE,
  PKG_NO_SUCH_ROW,
  /* Apply this row again, in the server's own way. */
  PKG_USE_STOCK,
  /* A read failed. */
  PKG_FAILED
} pkg_answer;

/* `record` is null for the side that an insert or a delete lacks. */
typedef struct pkg_row
{
  const uint8_t *record;
  /* UINT64_MAX if the engine does not tell where it put a new row. */
  pkg_position position;
} pkg_row;

typedef struct pkg_change
{
  uint64_t table;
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

typedef struct pkg_accelerator_callbacks
{
  /* One thread applies an event. begin_event may come without the last one's end_event. */
  void (*begin_event)(const pkg_event_facts *facts);
  /* Before each row: whether the server should be served candidates for it. */
  bool (*serves_row)(pkg_search *search, const pkg_records *records);
  pkg_answer (*next_candidate)(pkg_search *search, const pkg_records *records, pkg_row_facts row);
  /* The server found a row its own way, passing over this many others in its index. */
  void (*stock_searched)(uint64_t wasted_reads);
  void (*end_event)(pkg_search *search, const pkg_records *records);

  /* From any thread. The next three are only worth calling for a table that is watched. */
  bool (*watches)(uint64_t table);
  /* After the engine has made the change. */
  void (*row_changed)(const pkg_change *change);
  /* Its rows changed in a way that row_changed does not tell, or its definition is gone. */
  void (*table_changed)(uint64_t table);
  void (*cascade_expected)(uint64_t table);
  /* Before the engine ends the transaction. */
  void (*transaction_ends)(uint64_t transaction, pkg_ending how);
} pkg_accelerator_callbacks;

/* The callbacks stay in use for good, by calls that are in flight at removal. */
bool pkg_accelerator_install(const pkg_accelerator_callbacks *callbacks);
void pkg_accelerator_remove(void);

pkg_table_name pkg_search_table_name(const pkg_search *search);
uint32_t pkg_search_column_count(const pkg_search *search);
pkg_column pkg_search_column(const pkg_search *search, uint32_t number);
/* Sets the flag of each column that a foreign key can change. */
void pkg_search_mark_cascaded(const pkg_search *search, bool *columns);
bool pkg_search_cascades_into_table(const pkg_search *search);
bool pkg_search_transaction_has_written(const pkg_search *search);
uint64_t pkg_search_estimate_rows(pkg_search *search);

/* The same for equal documents. Only a shim that reports PKG_DOCUMENT defines it. */
uint64_t pkg_document_digest(const uint8_t *bytes, size_t length);

/* During serves_row only: unpacks into the record the current before-image, then each later one. */
bool pkg_search_next_image(pkg_search *search);

/* During next_candidate only. They lock rows as the applier's own reads do. */
pkg_read pkg_search_read_at(pkg_search *search, pkg_position position);
pkg_read pkg_search_read_from(pkg_search *search, pkg_position position);
pkg_read pkg_search_read_next(pkg_search *search);
/* Publishes the read counters. False means stop: a KILL, or with `is_long` a STOP REPLICA. */
bool pkg_search_checkpoint(pkg_search *search, bool is_long);
