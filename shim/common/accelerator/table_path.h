// The name of a table, from the path by which the server names it to an engine.
#pragma once

#include <string_view>

#include "pk_guard.h"

namespace pkg
{

// Include it after the server's filename_to_tablename. A path is "./schema/table", and a
// partition's goes on with "#P#" and its name. In a user's names, a '#' is encoded.
class Table_path
{
public:
  explicit Table_path(std::string_view path)
  {
    const std::string_view file= last_part(path);
    path.remove_suffix(std::min(path.size(), file.size() + 1));
    const size_t suffix= file.find('#', 1);
    m_path= {{decode(last_part(path), m_schema), decode(file.substr(0, suffix), m_table)},
             suffix != file.npos,
             file.substr(0, 1) == "#"};
  }
  Table_path(const Table_path &)= delete;

  pkg_table_path get() const { return m_path; }

private:
  static std::string_view last_part(std::string_view path)
  {
    return path.substr(path.rfind('/') + 1);
  }

  static pkg_text decode(std::string_view encoded, char (&name)[FN_REFLEN])
  {
    char terminated[FN_REFLEN]= {};
    encoded.copy(terminated, FN_REFLEN - 1);
    return {name, filename_to_tablename(terminated, name, FN_REFLEN, true)};
  }

  char m_schema[FN_REFLEN], m_table[FN_REFLEN];
  pkg_table_path m_path;
};

} // namespace pkg
