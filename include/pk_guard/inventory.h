/* The information_schema tables: the shim describes a table, and Rust answers with its row. */
#pragma once

typedef enum pkg_view
{
  PKG_VIEW_TABLES,
  PKG_VIEW_INDEXES,
  PKG_VIEW_VERDICTS,
  PKG_VIEW_BARRIERS,
  PKG_VIEW_COUNT
} pkg_view;

typedef enum pkg_view_type
{
  PKG_VIEW_WORD, /* no longer than an identifier */
  PKG_VIEW_TEXT,
  PKG_VIEW_NUMBER,
  PKG_VIEW_TIME /* a number of seconds since 1970, shown in the time zone of the session */
} pkg_view_type;

typedef struct pkg_view_column
{
  const char *name; /* static */
  pkg_view_type type;
  bool nullable;
} pkg_view_column;

/* A number, text or NULL, as the column's type has it. */
typedef struct pkg_view_cell
{
  bool is_null;
  uint64_t number;
  pkg_text text;
} pkg_view_cell;

/* The result that a query is collecting. */
typedef struct pkg_view_result pkg_view_result;

/* How an applier without the accelerator finds a row, from the best way to the worst. */
typedef enum pkg_stock_lookup
{
  PKG_BY_UNIQUE_INDEX,
  PKG_BY_WEAK_INDEX,
  PKG_BY_SCAN
} pkg_stock_lookup;

typedef struct pkg_listed_table
{
  pkg_table_name name;
  const pkg_ddl_definition *definition;
  pkg_stock_lookup lookup;
  bool has_rows;
  uint64_t rows;
  bool addressable; /* the accelerator can address its rows */
  bool clustered;   /* DDL stops the writes of a whole cluster */
  bool has_stored_expression;
  bool has_period_key;   /* a unique index is WITHOUT OVERLAPS */
  bool shows_definition; /* the user may see all of its columns */
} pkg_listed_table;

/* The account that runs a query. */
typedef struct pkg_viewer
{
  pkg_text user;
  pkg_text host;
  bool sees_other_accounts; /* it holds PROCESS */
} pkg_viewer;

/* After a panic `lists` returns true, and the others false. */
typedef struct pkg_inventory_callbacks
{
  /* Whether the table belongs in PK_GUARD_TABLES, and so is worth opening. */
  bool (*lists)(pkg_table_name name, const pkg_ddl_definition *definition);
  /* These store their rows, and tell whether that worked. */
  bool (*add_table)(pkg_view_result *result, const pkg_listed_table *table);
  bool (*add_indexes)(pkg_view_result *result);
  bool (*add_verdicts)(pkg_view_result *result, const pkg_viewer *viewer);
  bool (*add_barriers)(pkg_view_result *result);
} pkg_inventory_callbacks;

/* The server accepts only its own. */
extern const int pkg_view_interface_version;

/*
  Fills in what the server passed to an information_schema plugin's init. The first two columns are
  the schema and the table. The callbacks are static.
*/
bool pkg_view_declare(void *plugin, pkg_view view, const pkg_view_column *columns, size_t count,
                      const pkg_inventory_callbacks *callbacks);

/* Whether the user who asks holds a privilege on the table. */
bool pkg_view_may_see(pkg_view_result *result, pkg_table_name name);

/* One cell for each column. After false, the query has an error. */
bool pkg_view_store(pkg_view_result *result, const pkg_view_cell *cells);
