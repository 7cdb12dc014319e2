/* The guard: the shim reports facts about a DDL statement, and Rust answers with a verdict. */
#pragma once

typedef struct pkg_ddl_rename
{
  pkg_text from;
  pkg_text to;
} pkg_ddl_rename;

/* The clauses of an ALTER. */
typedef struct pkg_ddl_alteration
{
  /* The columns and indexes that it adds or redefines, and the resulting engine and flags. */
  pkg_ddl_definition defined;
  const pkg_text *dropped_columns;
  size_t dropped_column_count;
  const pkg_text *dropped_indexes;
  size_t dropped_index_count;
  const pkg_ddl_rename *renamed_columns;
  size_t renamed_column_count;
  bool sorts_rows;
  bool sets_auto_increment;
} pkg_ddl_alteration;

typedef enum pkg_ddl_origin
{
  PKG_FROM_CLIENT,
  PKG_FROM_REPLICATION, /* an applier, or a client that replays a binary log */
  PKG_FROM_CLUSTER      /* another node, which has run the statement for good */
} pkg_ddl_origin;

/* Who runs the statement. */
typedef struct pkg_ddl_actor
{
  pkg_session *session;
  pkg_ddl_origin origin;
  pkg_text user;
  pkg_text host;
  bool may_bypass;      /* holds the privilege that pk_guard_bypass needs */
  bool clustered;       /* its DDL goes to other nodes before it runs */
  bool logs_statements; /* it writes a binary log that cannot hold row events */
} pkg_ddl_actor;

typedef enum pkg_ddl_kind
{
  PKG_DDL_CREATE,
  PKG_DDL_CREATE_SELECT,
  PKG_DDL_DISCOVER, /* a CREATE whose columns the engine finds out */
  PKG_DDL_DETACH,   /* a partition becomes a table */
  PKG_DDL_ALTER     /* renames too */
} pkg_ddl_kind;

typedef enum pkg_ddl_stage
{
  PKG_PREVIEW,   /* nothing has changed, and the statement will be judged again */
  PKG_FINAL, /* nothing has changed */
  PKG_COMMITTED  /* a refusal would lose a table or split a cluster */
} pkg_ddl_stage;

typedef struct pkg_ddl
{
  pkg_ddl_actor actor;
  pkg_ddl_kind kind;
  pkg_ddl_stage stage;
  bool rewritable;
  bool temporary;
  pkg_table_name name; /* of the table that results */
  /* For an ALTER. */
  pkg_table_name old_name;
  const pkg_ddl_definition *before;
  /* At most one of these two. With neither, the result cannot be known yet. */
  const pkg_ddl_alteration *alteration;
  const pkg_ddl_definition *after;
} pkg_ddl;

typedef enum pkg_ddl_action
{
  PKG_ALLOW,
  PKG_TOLERATE, /* allow; it has been reported, so do not ask again */
  PKG_REFUSE,   /* the error has been raised */
  PKG_GENERATE, /* run and log the statement with clauses that generate a key */
  PKG_REPLACE   /* run and log the statement with clauses that replace a generated key */
} pkg_ddl_action;

/* Its texts live as long as the statement. */
typedef struct pkg_ddl_verdict
{
  pkg_ddl_action action;
  pkg_text first_clause; /* goes before the statement's own columns or clauses */
  pkg_text last_clause;  /* goes after those of an ALTER; may be empty */
  pkg_text note;         /* for the client */
} pkg_ddl_verdict;

/* One token of a statement, by its offsets in bytes. */
typedef struct pkg_ddl_token
{
  size_t start;
  size_t end;
} pkg_ddl_token;

typedef struct pkg_guard_callbacks
{
  /* Whether anything that this actor does needs judging. */
  bool (*is_guarded)(const pkg_ddl_actor *actor);
  /* Whether a keyless table of this name would be refused or given a key. */
  bool (*requires_key)(const pkg_ddl_actor *actor, const pkg_table_name *name);
  pkg_ddl_verdict (*judge)(const pkg_ddl *statement);
  /* Where the clauses of a verdict go in a CREATE TABLE or ALTER TABLE. False if nowhere. */
  bool (*place_clauses)(pkg_text statement, const pkg_ddl_token *tokens, size_t token_count,
                        size_t *first, size_t *last);
  /* The outcome of PKG_GENERATE. The second raises the refusal. */
  void (*generated)(void);
  void (*cannot_generate)(const pkg_ddl *statement, pkg_text reason);
} pkg_guard_callbacks;

/* The callbacks stay valid for good. Also restricts who may set pk_guard_bypass, and how. */
bool pkg_guard_install(const pkg_guard_callbacks *callbacks);
void pkg_guard_remove(void);

bool pkg_guard_names_ignore_case(void);

/* Gives the client a note, a warning or an error. */
void pkg_guard_raise(pkg_session *session, pkg_severity severity, unsigned code, pkg_text message);

/* A copy that lives as long as the statement. Without memory, it is empty and an error is raised.
 */
pkg_text pkg_guard_keep(pkg_session *session, pkg_text text);

/* The value in a SET, as UTF-8 with a terminator, for as long as the statement. No data for NULL.
 */
pkg_text pkg_guard_assigned_text(pkg_session *session, void *value);
