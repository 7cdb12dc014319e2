// Hooks in InnoDB's handler classes that tell Rust what DDL does to a table's name and columns.
// Include it after the server's headers. The vendors differ only in further arguments.
#pragma once

#include <new>
#include <vector>

#include "common/table_path.h"
#include "common/vtable.h"

namespace pkg
{

extern const pkg_accelerator_callbacks *accelerator;

// Each vendor's tracking.cc has these two.
bool drops_or_renames_columns(const Alter_inplace_info *change);
bool adds_foreign_key(const Alter_inplace_info *change);

inline void report_alteration(TABLE *table, Alter_inplace_info *change)
{
  pkg_alteration alteration{open_table_of(table), nullptr, 0, adds_foreign_key(change)};
  if (!drops_or_renames_columns(change) && !alteration.adds_foreign_key)
    return;
  std::vector<pkg_altered_column> columns;
  try
  {
    for (Field **field= table->field; *field; field++)
    {
      pkg_altered_column column= {text((*field)->field_name), {}};
      for (const Create_field &kept : change->alter_info->create_list)
        if (kept.field == *field)
          column.new_name= text(kept.field_name);
      if (!column.new_name.data || strcmp(column.new_name.data, column.old_name.data))
        columns.push_back(column);
    }
  }
  catch (const std::bad_alloc &)
  {
    // This too ends the index.
    alteration.adds_foreign_key= true;
  }
  alteration.columns= columns.data();
  alteration.column_count= columns.size();
  accelerator->columns_altered(&alteration);
}

template <auto engine, typename Rename, typename Delete, typename Commit> struct Ddl_hooks_of;

template <auto engine, typename... Renamed, typename... Deleted, typename... Committed>
struct Ddl_hooks_of<engine, int (handler::*)(const char *, const char *, Renamed...),
                    int (handler::*)(const char *, Deleted...),
                    bool (handler::*)(TABLE *, Alter_inplace_info *, bool, Committed...)>
{
  static inline Hook<int(handler *, const char *, const char *, Renamed...)> rename_hook;
  static inline Hook<int(handler *, const char *, Deleted...)> delete_hook;
  static inline Hook<bool(handler *, TABLE *, Alter_inplace_info *, bool, Committed...)>
      commit_hook;

  static int rename_table(handler *file, const char *from, const char *to, Renamed... more)
  {
    const int error= rename_hook.original(file, from, to, more...);
    if (!error)
      accelerator->table_renamed(Table_path(from).get(), Table_path(to).get());
    return error;
  }

  static int delete_table(handler *file, const char *path, Deleted... more)
  {
    const int error= delete_hook.original(file, path, more...);
    const THD *thd= current_thd;
    if (!error)
      accelerator->table_dropped(Table_path(path).get(),
                                 thd && thd->lex->sql_command == SQLCOM_ALTER_TABLE);
    return error;
  }

  static bool commit_alter(handler *file, TABLE *altered, Alter_inplace_info *change, bool commits,
                           Committed... more)
  {
    if (commits && file->table_share->tmp_table == NO_TMP_TABLE)
      report_alteration(file->table, change);
    return commit_hook.original(file, altered, change, commits, more...);
  }

  template <typename Action> static bool for_each(Action act)
  {
    return act(rename_hook, slot_of(&handler::rename_table), rename_table) &&
           act(delete_hook, slot_of(&handler::delete_table), delete_table) &&
           act(commit_hook, slot_of(&handler::commit_inplace_alter_table), commit_alter);
  }
};

template <auto engine>
using Ddl_hooks=
    Ddl_hooks_of<engine, decltype(&handler::rename_table), decltype(&handler::delete_table),
                 decltype(&handler::commit_inplace_alter_table)>;

// A handler of an outdated definition is closing. FLUSH outdates it too, and changes nothing.
inline void report_redefinition(const handler *file)
{
  const THD *thd= current_thd;
  if (thd && thd->lex->sql_command != SQLCOM_FLUSH)
    accelerator->table_redefined(name_of(file->table_share));
}

} // namespace pkg
