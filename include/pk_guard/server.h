/* What every part of the plugin needs from the server. */
#pragma once

/* A connection or an applier thread. */
typedef struct pkg_session pkg_session;

/* Borrowed text, valid for the call that carries it: UTF-8, with no terminator. */
typedef struct pkg_text
{
  const char *data;
  size_t length;
} pkg_text;

typedef struct pkg_table_name
{
  pkg_text schema;
  pkg_text table;
} pkg_table_name;

typedef enum pkg_severity
{
  PKG_NOTE,
  PKG_WARNING,
  PKG_ERROR,
  PKG_ANNOUNCEMENT /* for the log only: a note that shows at the default verbosity */
} pkg_severity;

/* The interface version that a daemon plugin declares; the server accepts only its own. */
extern const int pkg_daemon_interface_version;

/* Writes one line to the server's error log. */
void pkg_log(pkg_severity severity, pkg_text line);

/* For a variable's update function, which the server calls with the lock that new connections need.
 */
void pkg_unlock_variables(void);
void pkg_lock_variables(void);
