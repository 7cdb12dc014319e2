/* The generated key, which the server maintains. We keep it out of a client's ids and listings. */
#pragma once

typedef enum pkg_key_format
{
  PKG_NO_KEY,
  PKG_PLAIN_KEY,
  PKG_KEY_OF_FORMAT_2
} pkg_key_format;

/* The session that asks about a table. */
typedef struct pkg_key_viewer
{
  pkg_session *session;
  bool sees_binlog; /* it holds a replication or binary log privilege */
  bool
      leaves_traces; /* without the key, some listings would take the partitioning columns for it */
  uint64_t wait_timeout;
  bool strict_all_tables;
  bool no_auto_value_on_zero;
} pkg_key_viewer;

/* The first line of a data file that has a field more than the table has visible columns. */
typedef struct pkg_long_line
{
  pkg_table_name table;
  const pkg_text *columns; /* with the key */
  size_t column_count;
  uint64_t counter;     /* the table's AUTO_INCREMENT */
  pkg_text first_value; /* as the first visible column has stored it */
  bool first_is_text;
  bool has_bad_value; /* some field did not fit its column */
  bool surplus_is_empty;
} pkg_long_line;

/* One column, as far as a row event describes it. */
typedef struct pkg_logged_column
{
  uint8_t type;
  bool nullable;
} pkg_logged_column;

/* A table with a generated key that a row event is about to change. */
typedef struct pkg_event_target
{
  pkg_table_name table;
  pkg_text key;
  size_t key_place;
  const pkg_logged_column *own, *source;
  size_t own_count, source_count;
} pkg_event_target;

typedef struct pkg_key_callbacks
{
  pkg_key_format (*format_of)(pkg_text name, pkg_text comment, bool invisible, bool counts);
  /* Whether the key is left out of what this session learns of a table. */
  bool (*hides_key)(pkg_key_viewer viewer);
  /* Takes the key out of a printed CREATE TABLE, in place. Returns the new length. */
  size_t (*strip_key)(char *definition, size_t length, pkg_text key);
  bool (*may_carry_key)(const pkg_long_line *line);
  /* These two raise the error. */
  void (*refuse_file)(pkg_session *session, const pkg_long_line *line);
  bool (*refuses_event)(pkg_session *session, const pkg_event_target *target);
} pkg_key_callbacks;

/*
  The callbacks stay valid for good. The hooks on writes come only with the first table that has a
  key.
*/
bool pkg_key_install(const pkg_key_callbacks *callbacks);
void pkg_key_remove(void);
