// Hooks in InnoDB's handler classes that tell Rust what DDL does to a table's name and columns.
// Include it after the server's headers. The vendors differ only in further arguments.
#pragma once

#include <new>
#include <vector>

#include "common/accelerator/table_path.h"

namespace pkg
{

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

inline bool track_ddl(handler *innodb)
{
  const auto rename= [](handler *file, const char *from, const char *to, auto... more)
  {
    const int error= hooks::rename_table.pass(ACCELERATOR, file, from, to, more...);
    if (!error)
      accelerator->table_renamed(Table_path(from).get(), Table_path(to).get());
    return error;
  };
  const auto drop= [](handler *file, const char *path, auto... more)
  {
    const int error= hooks::delete_table.pass(ACCELERATOR, file, path, more...);
    const THD *thd= current_thd;
    if (!error)
      accelerator->table_dropped(Table_path(path).get(),
                                 thd && thd->lex->sql_command == SQLCOM_ALTER_TABLE);
    return error;
  };
  const auto alter=
      [](handler *file, TABLE *altered, Alter_inplace_info *change, bool commits, auto... more)
  {
    if (commits && file->table_share->tmp_table == NO_TMP_TABLE)
      report_alteration(file->table, change);
    return hooks::commit_inplace_alter_table.pass(ACCELERATOR, file, altered, change, commits,
                                                  more...);
  };
  return hooks::rename_table.subscribe(ACCELERATOR, rename, innodb) &&
         hooks::delete_table.subscribe(ACCELERATOR, drop, innodb) &&
         hooks::commit_inplace_alter_table.subscribe(ACCELERATOR, alter, innodb);
}

// For a virtual function after which no position can be trusted.
template <auto report, auto &slot> bool track_rearrangement(handler *example)
{
  const auto rearrange= [](handler *file, auto... arguments)
  {
    report(file);
    return slot.pass(ACCELERATOR, file, arguments...);
  };
  return slot.subscribe(ACCELERATOR, rearrange, example);
}

template <auto report, auto &...slots> bool track_rearrangements(handler *example)
{
  return (track_rearrangement<report, slots>(example) && ...);
}

// A handler without a table is only creating or dropping files. A temporary table's definition has
// the id of its query, which may equal that of any other.
inline bool is_lasting(const handler *file)
{
  return file->table && file->table_share->tmp_table == NO_TMP_TABLE;
}

// A handler of an outdated definition is closing. FLUSH outdates it too, and changes nothing.
inline void report_redefinition(const handler *file)
{
  const THD *thd= current_thd;
  if (thd && thd->lex->sql_command != SQLCOM_FLUSH)
    accelerator->table_redefined(name_of(file->table_share));
}

} // namespace pkg
