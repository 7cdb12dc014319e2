// Definitions that reach the binary log as the server prints them, and what that would lose.
// Only create.cc includes this.
#pragma once

#include "mariadb/guard/hooks.h"
#include "mariadb/guard/rewrite.h"

#include <sql_show.h>

namespace pkg::guard
{

inline bool is_short_text(const Field *field)
{
  return field->cmp_type() == STRING_RESULT && !(field->flags & BLOB_FLAG);
}

// For a field that points at the row of default values.
inline bool has_constant_text(const Field *field)
{
  return is_short_text(field) && !field->is_real_null() && !field->default_value &&
         !field->vcol_info && !(field->flags & NO_DEFAULT_VALUE_FLAG) &&
         !field->compression_method();
}

// Whether the types and defaults came through. In the copy, the generated column is first.
inline bool copies_faithfully(const TABLE *source, const TABLE_SHARE *copy)
{
  for (uint i= 0; i < source->s->fields && source->field[i]->invisible <= INVISIBLE_USER; i++)
  {
    const Field *original= source->field[i],
                *copied= copy->field[std::min(i + 1, copy->fields - 1)];
    if ((is_short_text(original) && !original->eq_def(copied)) ||
        (has_constant_text(original) && original->cmp_binary(original->ptr, copied->ptr)))
      return false;
  }
  return true;
}

// The server prints the definition that it logs in its own character set, which lacks some.
// The share must be a private one.
inline bool survives_printing(THD *thd, const TABLE_SHARE *share)
{
  const auto fits= [](const String &text)
  {
    String converted;
    uint lost= 0;
    return text.charset() == &my_charset_bin ||
           (!converted.copy(&text, system_charset_info, &lost) && !lost);
  };
  // A field finds its session through its table, and those of a share have none.
  TABLE holder;
  holder.reset();
  holder.s= const_cast<TABLE_SHARE *>(share);
  holder.in_use= thd;
  bool survives= true;
  for (uint i= 0; i < share->fields && survives; i++)
  {
    Field *field= share->field[i];
    StringBuffer<MAX_FIELD_WIDTH> type(&my_charset_utf8mb4_bin), value;
    field->table= &holder;
    field->sql_type(type);
    survives= fits(type) && (!has_constant_text(field) || fits(*field->val_str(&value)));
    field->table= nullptr;
  }
  return survives;
}

// The CREATE TABLE that a LIKE stands for. An inert handler has no foreign keys, counter or
// directory to print, and LIKE copies none of those.
inline void spell_out_like(THD *thd, TABLE_LIST *target, TABLE_LIST *source, String &text)
{
  TABLE *table= source->table;
  Table_specification_st options;
  options.init(thd->lex->create_info.create_like_options());
  options.used_fields= HA_CREATE_USED_ENGINE | HA_CREATE_USED_DEFAULT_CHARSET;
  Inert_handler inert(table->file->partition_ht(), table->s);
  handler *const real= std::exchange(table->file, &inert);
  // The share of a temporary table is this session's own.
  const tmp_table_type type= table->s->tmp_table;
  if (type != NO_TMP_TABLE)
    table->s->tmp_table= NO_TMP_TABLE;
  show_create_table_ex(thd, source, qualifier(thd, target->db.str), target->table_name.str, &text,
                       &options, WITHOUT_DB_NAME);
  if (type != NO_TMP_TABLE)
    table->s->tmp_table= type;
  table->file= real;
}

} // namespace pkg::guard
