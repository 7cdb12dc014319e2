// The hooks on storage engines, which see each new definition and each drop before the engine does.
#include "mysql/guard/hooks.h"

#include <sql/mysqld.h>

namespace pkg::guard
{
namespace
{

// A statement stays on one thread.
thread_local Expectation *expectation;
thread_local query_id_t last_to_ask;

// RENAME and DROP have no hook of their own. Each asks for its first handler with all its names
// locked, and no base table touched. So does every read of the dictionary, under another command.
bool refuses_first_handler()
{
  THD *thd= current_thd;
  const enum_sql_command command= thd ? thd->lex->sql_command : SQLCOM_END;
  const bool drops= command == SQLCOM_DROP_TABLE || command == SQLCOM_DROP_DB;
  // The command outlasts the statement, but the text and the locks do not.
  if ((!drops && command != SQLCOM_RENAME_TABLE) || !thd->query().str ||
      !thd->mdl_context.has_locks(MDL_key::TABLE) ||
      std::exchange(last_to_ask, thd->query_id) == thd->query_id)
    return false;
  if (!drops)
    return refuses_rename(thd);
  report_drops(thd);
  return false;
}

// A view reaches no engine, but every engine hears when an exclusive lock on a name is released.
bool notice_lock(THD *thd, const MDL_key *key, ha_notification_type moment, bool *)
{
  if (moment != HA_NOTIFY_POST_EVENT || key->mdl_namespace() != MDL_key::TABLE || thd->is_error())
    return false;
  const enum_sql_command command= thd->lex->sql_command;
  const bool renames_views= command == SQLCOM_RENAME_TABLE && last_to_ask != thd->query_id;
  const pkg_table_name name{text(key->db_name()), text(key->name())};
  if (command == SQLCOM_CREATE_VIEW || renames_views)
    rust->taken_by_view(&name);
  return false;
}

bool ignore_lock(THD *, const MDL_key *, ha_notification_type, bool *) { return false; }

bool fail_to_share(handler *, Handler_share **) { return true; }

// The server gives it up at its first call, as it would if it had got none. MEMORY is built in.
handler *failing_handler(TABLE_SHARE *share, MEM_ROOT *memory)
{
  handler *file= hooks::create_handler.of(heap_hton).pass(GUARD, heap_hton, share, false, memory);
  void **const failing=
      file ? vtable_with(vtable_of(file), {{&handler::set_ha_share_ref, fail_to_share}}) : nullptr;
  if (!failing)
    return nullptr;
  vtable_of(file)= failing;
  return file;
}

handler *create_handler(handlerton *engine, TABLE_SHARE *share, bool partitioned, MEM_ROOT *memory)
{
  // A new definition gets one handler on its own memory while it is read, and one when complete.
  const bool is_refused=
      share ? expectation && memory != &share->mem_root && expectation->refuses(share)
            : refuses_first_handler();
  if (is_refused)
  {
    // With any other cause, the server would write the failure to its error log.
    set_my_errno(ENOENT);
    return PKG_DESTROYS_NULL_HANDLER && share ? failing_handler(share, memory) : nullptr;
  }
  return hooks::create_handler.of(engine).pass(GUARD, engine, share, partitioned, memory);
}

void hook_engine(handlerton *engine)
{
  hooks::create_handler.subscribe(GUARD, create_handler, engine);
  // MEMORY has no listener of its own, so there is none to pass the call to.
  if (engine->db_type == DB_TYPE_HEAP)
    hooks::notify_exclusive_mdl.subscribe(GUARD, notice_lock, engine, ignore_lock);
}

} // namespace

Expectation::Expectation(const pkg_ddl &ddl, pkg_text note)
    : m_ddl(ddl), m_note(note), m_outer(std::exchange(expectation, this))
{
  m_ddl.stage= PKG_FINAL;
  m_ddl.rewritable= false;
  m_ddl.alteration= nullptr;
}

// The server follows a refusal with its own guess at why it got no handler.
Expectation::~Expectation()
{
  expectation= m_outer;
  THD *thd= thd_of(m_ddl.actor.session);
  Diagnostics_area *outcome= thd->get_stmt_da();
  if (!m_has_refused || !outcome->is_error())
    return;
  outcome->reset_condition_info(thd);
  outcome->push_warning(thd, outcome->mysql_errno(), outcome->returned_sqlstate(),
                        Sql_condition::SL_ERROR, outcome->message_text());
}

// An ALTER builds its table under a temporary name.
bool Expectation::is_about(const TABLE_SHARE *share) const
{
  const auto is= [](const LEX_CSTRING &name, pkg_text wanted)
  { return name.str && !my_strcasecmp(table_alias_charset, name.str, wanted.data); };
  if (share->tmp_table != INTERNAL_TMP_TABLE || !is(share->db, m_ddl.name.schema))
    return false;
  return m_ddl.kind == PKG_DDL_ALTER ? is_prefix(share->table_name.str, tmp_file_prefix)
                                     : is(share->table_name, m_ddl.name.table);
}

bool Expectation::refuses(const TABLE_SHARE *share)
{
  if (m_was_met || !is_about(share))
    return false;
  m_was_met= true;
  THD *thd= thd_of(m_ddl.actor.session);
  m_ddl.after= describe(thd, share);
  if (m_ddl.kind == PKG_DDL_ALTER)
    m_ddl.before= describe(thd, thd->lex->query_tables->table->s);

  m_has_refused= judge(m_ddl).action == PKG_REFUSE;
  if (!m_has_refused && m_note.length)
    pkg_guard_raise(m_ddl.actor.session, PKG_NOTE, ER_REQUIRES_PRIMARY_KEY, m_note);
  return m_has_refused;
}

bool hook_engines() { return hooks::for_every_engine<GUARD, hook_engine>(); }

} // namespace pkg::guard
