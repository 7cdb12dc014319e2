/* The brake: the shim reports each row that is logged as updated or deleted, and Rust may refuse.
 */
#pragma once

/* A row of a table without a primary key, which the server has just changed and logged. */
typedef struct pkg_write pkg_write;

typedef struct pkg_write_facts
{
  pkg_session *session;
  /* Equal for all rows of a statement, with those of its triggers and functions. */
  uint64_t statement[3];
  uint64_t definition;
  bool is_delete;
  bool by_applier;
} pkg_write_facts;

typedef struct pkg_writer
{
  pkg_ddl_actor caller;  /* the account of the connection, or of a scheduled event */
  pkg_ddl_actor definer; /* of the stored program that is running, or else the caller */
  bool can_roll_back;
} pkg_writer;

/* True if it has raised an error, with which the statement is to end. */
typedef bool (*pkg_write_judge)(pkg_write *write, const pkg_write_facts *facts);

/* The callback stays valid for good, and its errors have this code. */
bool pkg_brake_install(pkg_write_judge judge, unsigned error_code);
void pkg_brake_remove(void);

pkg_table_name pkg_write_table_name(pkg_write *write);
pkg_stock_lookup pkg_write_lookup(pkg_write *write);
pkg_writer pkg_write_writer(pkg_write *write);

/* These are the engine's estimates, over all partitions. */
uint64_t pkg_write_table_rows(pkg_write *write);
uint32_t pkg_write_index_count(pkg_write *write);
/* The rows that have this row's old value in the index. 0 if unknown, or no applier could use it.
 */
uint64_t pkg_write_rows_alike(pkg_write *write, uint32_t index);

/* These deletes from one of the statement's tables will be rolled back, and so must its estimate.
 */
void pkg_write_restore_rows(pkg_write *write, uint64_t definition, uint64_t deletes);
