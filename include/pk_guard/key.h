/* Generated keys as rows are written: their values, how they are logged, and how they are applied.
 */
#pragma once

/* What a row event has in the place of the table's key. */
typedef enum pkg_source_column
{
  PKG_SOURCE_HAS_KEY,
  PKG_SOURCE_HAS_NOTHING,
  PKG_SOURCE_HAS_OTHER_COLUMN
} pkg_source_column;

/* The settings by which a session's framework shows. */
typedef struct pkg_session_settings
{
  uint64_t wait_timeout;
  bool strict_all_tables;
  bool no_auto_value_on_zero;
} pkg_session_settings;

typedef struct pkg_key_callbacks
{
  pkg_text name;   /* of a key's column, unless that is taken */
  pkg_text marker; /* the comment of a key's column */
  pkg_text
      fill_alias; /* the table's alias in the UPDATE by which the fix gives rows their values */

  /* For a new row on MySQL. `counter` is the table's AUTO_INCREMENT, or 0. After a panic: 0. */
  uint64_t (*next_value)(uint64_t counter, uint64_t step, uint64_t offset);
  /* Whether a surplus field of a data file is a key's value. */
  bool (*is_value)(pkg_text field);
  /* Whether the event may be applied. If not, the error has been raised. */
  bool (*admits_event)(pkg_session *session, pkg_table_name table, pkg_text key,
                       pkg_source_column source);
  /* Whether the key is to be left out of what this session learns of a table. */
  bool (*hides_key)(pkg_session *session, pkg_session_settings settings);
} pkg_key_callbacks;

/* The callbacks stay valid for good. It comes before the accelerator's hooks, and goes after them.
 */
bool pkg_key_install(const pkg_key_callbacks *callbacks);
void pkg_key_remove(void);
