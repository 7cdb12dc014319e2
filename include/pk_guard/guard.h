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
  const pkg_text *changed_defaults; /* the columns in SET DEFAULT and DROP DEFAULT */
  size_t changed_default_count;
  bool sorts_rows;
  bool sets_auto_increment;
  bool forbids_copy;       /* it names an ALGORITHM other than COPY and DEFAULT */
  bool builds_in_parallel; /* unless it copies the table, several threads read the rows */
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
  size_t statement_bytes;
  bool may_bypass;    /* holds the privilege that pk_guard_bypass needs */
  bool may_configure; /* may set the plugin's global variables */
  bool clustered;     /* its DDL goes to other nodes before it runs */
  bool read_only;     /* the server is */
  bool writes_binlog;
  bool logs_statements;  /* it writes a binary log that cannot hold row events */
  bool may_have_handler; /* a stored program could catch a warning, and take another course */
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
  PKG_PREVIEW,  /* nothing has changed, and the statement will be judged again */
  PKG_FINAL,    /* nothing has changed */
  PKG_COMMITTED /* a refusal would lose a table or split a cluster */
} pkg_ddl_stage;

typedef struct pkg_ddl
{
  pkg_ddl_actor actor;
  uint64_t id; /* the same in each call about one statement */
  pkg_ddl_kind kind;
  pkg_ddl_stage stage;
  bool rewritable;
  bool temporary;
  bool replaces;        /* OR REPLACE, and the name is taken */
  bool rows_unloggable; /* a CREATE ... SELECT that replicas would reject in row format */
  pkg_table_name name;  /* of the table that results */
  /* For an ALTER. */
  pkg_table_name old_name;
  const pkg_ddl_definition *before;
  /* At most one of these two. With neither, the result cannot be known yet. */
  const pkg_ddl_alteration *alteration;
  const pkg_ddl_definition *after;
} pkg_ddl;

/* What a CREATE TABLE shows before any definition is built. */
typedef struct pkg_create_facts
{
  const pkg_text *comments; /* of the columns that have one */
  size_t comment_count;
  bool declares_primary_key;
  bool sequence;
  bool is_rewritten; /* it runs in the place of the client's statement */
} pkg_create_facts;

typedef enum pkg_ddl_approach
{
  PKG_PASS,       /* it runs unjudged */
  PKG_STOP,       /* the error has been raised */
  PKG_JUDGE,      /* for a CREATE, on the definition that the server builds */
  PKG_JUDGE_FIRST /* also before the server has done anything */
} pkg_ddl_approach;

typedef enum pkg_key_outcome
{
  PKG_KEY_ADDED,
  PKG_NO_ROOM,
  PKG_NO_ROOM_YET_UNDONE /* it could still run as it was written */
} pkg_key_outcome;

typedef enum pkg_ddl_action
{
  PKG_ALLOW,
  PKG_TOLERATE, /* allow; it has been reported, so do not ask again */
  PKG_REFUSE,   /* the error has been raised */
  PKG_GENERATE, /* run and log the statement, rewritten to generate a key */
  PKG_REWRITE   /* the same, to replace a generated key or to keep it sound */
} pkg_ddl_action;

typedef struct pkg_ddl_verdict
{
  pkg_ddl_action action;
  pkg_text note;  /* for the client; it lives as long as the statement, and may be empty */
  bool only_adds; /* the rewrite leaves all of the statement's own clauses as they are */
} pkg_ddl_verdict;

/* One token of a statement, by its offsets in bytes. */
typedef struct pkg_ddl_token
{
  size_t start;
  size_t end;
} pkg_ddl_token;

/* The shim's copy of a statement's text, while it is being rewritten. */
typedef struct pkg_ddl_editor pkg_ddl_editor;

/* Puts UTF-8 text in the place of some bytes. Edits come in the order of the text. False on error.
 */
bool pkg_guard_edit(pkg_ddl_editor *editor, pkg_ddl_token replaced, pkg_text text);

/* What has a name. */
typedef enum pkg_occupant
{
  PKG_VACANT,
  PKG_OTHER_OBJECT, /* a view, or a table whose definition cannot be read */
  PKG_KEYED_TABLE,
  PKG_TABLE_WITH_OUR_KEY,
  PKG_KEYLESS_TABLE
} pkg_occupant;

/* One pair of a RENAME TABLE, with what has each name before the statement. */
typedef struct pkg_table_rename
{
  pkg_table_name from;
  pkg_table_name to;
  pkg_occupant at_from;
  pkg_occupant at_to;
} pkg_table_rename;

typedef struct pkg_guard_callbacks
{
  /* Comes before the shim copies any definition. `create` is null for other statements. */
  pkg_ddl_approach (*approach)(const pkg_ddl *statement, const pkg_create_facts *create);
  pkg_ddl_verdict (*judge)(const pkg_ddl *statement);
  /* `statement` has the actor and the stage. Pairs that move temporary tables are left out. */
  pkg_ddl_action (*judge_renames)(const pkg_ddl *statement, const pkg_table_rename *pairs,
                                  size_t count, bool if_exists);
  /* Whether `judge` would have it rewritten. Nothing is reported. */
  bool (*would_rewrite)(const pkg_ddl *statement);
  /* Makes the edits of PKG_GENERATE or PKG_REWRITE to a CREATE TABLE or ALTER TABLE. False if it
   * cannot. */
  bool (*rewrite)(const pkg_ddl *statement, pkg_text text, const pkg_ddl_token *tokens,
                  size_t token_count, pkg_ddl_editor *editor);
  /* How PKG_GENERATE has ended. True if the statement has failed, and the refusal is raised. */
  bool (*conclude)(const pkg_ddl *statement, pkg_key_outcome outcome, pkg_text reason);

  pkg_occupant (*classify)(const pkg_ddl_definition *table);
  /* Whether the next two are of any use at present. */
  bool (*tracks_names)(void);
  /* The name is locked, and its occupant is about to be dropped. */
  void (*dropping)(const pkg_table_name *name, pkg_occupant occupant);
  void (*taken_by_view)(const pkg_table_name *name);

  /* The parser has met one of the plugin's variables in a stored program that is being defined. */
  void (*program_names_variable)(const pkg_ddl_actor *actor, pkg_text variable);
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
