// What a table's keys are made of.
#pragma once

#include <algorithm>

namespace pkg
{

inline bool has_column(const KEY &key, uint number)
{
  return std::any_of(key.key_part, key.key_part + key.user_defined_key_parts,
                     [=](const KEY_PART_INFO &part) { return part.fieldnr == number + 1; });
}

inline bool is_in_any_key(const TABLE *table, uint number)
{
  return std::any_of(table->key_info, table->key_info + table->s->keys,
                     [=](const KEY &key) { return has_column(key, number); });
}

// Of the value of a key's first parts, as key_copy writes it.
inline uint length_of_parts(const KEY &key, uint parts)
{
  uint length= 0;
  for (uint number= 0; number < parts; number++)
    length+= key.key_part[number].store_length;
  return length;
}

} // namespace pkg
