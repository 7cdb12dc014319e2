// IMPORT TABLE, which attaches MyISAM files without asking their engine to create anything.
#include "mysql/guard/hooks.h"

#include <sql/auth/auth_acls.h>
#include <sql/auth/auth_common.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/sdi_api.h>
#include <sql/dd/sdi_file.h>
#include <sql/sql_import.h>

namespace pkg::guard
{
namespace
{

bool refuses_file(THD *thd, dd::String_type path)
{
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  // Loading would rename a file that is said to be in the data directory.
  dd::sdi::Import_target file(std::move(path), false);
  dd::String_type buffer;
  if (file.load(thd, &buffer) || dd::sdi::check_privileges(thd, file))
    return true;
  const Table_ref target= file.make_table_ref();
  if (name_is_taken(thd, &target))
    return thd->is_error();
  pkg_ddl ddl= describe_statement(thd, PKG_DDL_CREATE, PKG_FINAL, target.db, target.table_name);
  ddl.after= describe(thd, target.db, *file.m_table_object);
  return judge(ddl).action == PKG_REFUSE;
}

} // namespace

// The server's own first steps, so that their errors come as they would without the guard.
bool guard_import(Sql_cmd *command, THD *thd, Execute *execute)
{
  const pkg_ddl ddl= describe_statement(thd, PKG_DDL_CREATE, PKG_FINAL, "", "");
  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return way == PKG_STOP || execute(command, thd);
  if (check_access(thd, FILE_ACL, nullptr, nullptr, nullptr, false, false))
    return true;
  dd::sdi_file::Paths_type paths(PSI_NOT_INSTRUMENTED);
  for (const LEX_STRING &given : static_cast<Sql_cmd_import_table *>(command)->m_sdi_patterns)
  {
    LEX_STRING pattern;
    if (thd->convert_string(&pattern, files_charset_info, given.str, given.length,
                            thd->charset()) ||
        dd::sdi_file::expand_pattern(thd, pattern, &paths))
      return true;
  }
  const auto is_refused= [thd](const auto &path) { return refuses_file(thd, path.first); };
  return any_of(paths, is_refused) || execute(command, thd);
}

} // namespace pkg::guard
