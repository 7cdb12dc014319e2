// How both vendors' hooks find a generated key. Include it after the server's headers.
#pragma once

#include <tuple>

namespace pkg::key
{

// Set at the first install, and valid for good.
extern const pkg_key_callbacks *rust;

// Each vendor's folder has these.
bool is_invisible(const Field *field);
bool sees_binlog(THD *thd);

// Installs the hooks on writes, if the table has a key of ours.
void notice(handler *file, const TABLE_SHARE *share);

// A definition that is being read gets a handler on its own memory, before it has its columns.
inline void watch_engine(handlerton *engine)
{
  const auto create= [](handlerton *engine, TABLE_SHARE *share, auto... more)
  {
    handler *file= hooks::create_handler.of(engine).pass(GENERATED_KEY, engine, share, more...);
    if (file && share && share->tmp_table == NO_TMP_TABLE &&
        std::get<MEM_ROOT *>(std::tuple(more...)) != &share->mem_root)
      notice(file, share);
    return file;
  };
  hooks::create_handler.subscribe(GENERATED_KEY, create, engine);
}

// The plain key's column, or null.
inline Field *column_of(const TABLE *table)
{
  Field *counter= table ? table->found_next_number_field : nullptr;
  return counter && table->s->next_number_index == table->s->primary_key &&
                 rust->format_of(text(counter->field_name), text(counter->comment),
                                 is_invisible(counter), true) == PKG_PLAIN_KEY
             ? counter
             : nullptr;
}

inline bool is_hidden_from(THD *thd, bool leaves_traces= false)
{
  const auto &own= thd->variables;
  return rust->hides_key({session_of(thd), sees_binlog(thd), leaves_traces, own.net_wait_timeout,
                          bool(own.sql_mode & MODE_STRICT_ALL_TABLES),
                          bool(own.sql_mode & MODE_NO_AUTO_VALUE_ON_ZERO)});
}

} // namespace pkg::key
