/* What the accelerator's own threads need from the server. */
#pragma once

pkg_text pkg_data_directory(void);

typedef enum pkg_role
{
  /* The server is starting or stopping. */
  PKG_ROLE_NOT_RUNNING,
  /* Finding out would mean waiting. */
  PKG_ROLE_UNKNOWN,
  /* It has a source, running or not, or is a node of a cluster. */
  PKG_ROLE_REPLICA,
  PKG_ROLE_STANDALONE
} pkg_role;

pkg_role pkg_server_role(void);

/* A session of our own, which shows in the process list. It stays on the thread that started it. */
typedef struct pkg_builder pkg_builder;

typedef enum pkg_open_outcome
{
  PKG_OPEN_FAILED,
  PKG_OPEN_DONE,
  /* It would have had to wait. */
  PKG_OPEN_BUSY,
  /* No InnoDB table whose rows have positions has this name. */
  PKG_OPEN_NO_SUCH_TABLE
} pkg_open_outcome;

typedef struct pkg_opened_table
{
  pkg_open_outcome outcome;
  pkg_open_table table;
  /* Its reads take no row locks, and rewrite `row`. */
  pkg_reader *reader;
  const uint8_t *row;
  size_t length;
} pkg_opened_table;

/* What the process list says of a session. */
typedef enum pkg_duty
{
  PKG_BUILDS,
  PKG_SCOUTS,
  PKG_FETCHES
} pkg_duty;

typedef enum pkg_purpose
{
  /* These two also install the write hooks. */
  PKG_TO_SCAN_LATEST,
  PKG_TO_SCAN_COMMITTED,
  /* The table may have any primary key. */
  PKG_TO_FETCH
} pkg_purpose;

/* Null without memory, and once the server is shutting down. */
pkg_builder *pkg_builder_start(pkg_duty duty);
void pkg_builder_end(pkg_builder *builder);
bool pkg_builder_is_killed(const pkg_builder *builder);
/* pkg_builder_close follows, whatever the outcome. */
pkg_opened_table pkg_builder_open(pkg_builder *builder, pkg_table_name name, pkg_purpose purpose);
void pkg_builder_close(pkg_builder *builder);
/* The names in a schema that may be InnoDB tables', or for an empty name, those of the schemas. */
void pkg_builder_list(pkg_builder *builder, pkg_text schema, void (*add)(void *list, pkg_text name),
                      void *list);
