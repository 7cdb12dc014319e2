// Statements that take a name from its table: RENAME TABLE, DROP TABLE and DROP DATABASE.
#include "mysql/guard/hooks.h"

namespace pkg::guard
{

bool refuses_rename(THD *thd)
{
  if (is_bootstrapping(thd))
    return false;
  const pkg_ddl ddl= describe_statement(thd, PKG_DDL_ALTER, PKG_FINAL, "", "");
  if (const pkg_ddl_approach way= rust->approach(&ddl, nullptr); way <= PKG_STOP)
    return way == PKG_STOP;

  // The list has old and new names in turn.
  Mem_root_array<pkg_table_rename> pairs(thd->mem_root);
  for (const Table_ref *from= thd->lex->query_tables; from; from= from->next_local->next_local)
  {
    const Table_ref *to= from->next_local;
    if (pairs.push_back({{text(from->db), text(from->table_name)},
                         {text(to->db), text(to->table_name)},
                         occupant_of(thd, from->db, from->table_name),
                         occupant_of(thd, to->db, to->table_name)}))
      return true;
  }
  return rust->judge_renames(&ddl, pairs.data(), pairs.size(), false) == PKG_REFUSE;
}

// Besides the tables that it drops, the statement locks those at the other end of foreign keys.
// Those stay, and what Rust hears of a name that stays in use does no harm.
void report_drops(THD *thd)
{
  if (!rust->tracks_names())
    return;
  Mem_root_array<const MDL_key *> locked(thd->mem_root);
  for (int duration= 0; duration < MDL_DURATION_END; duration++)
    for (auto tickets= thd->mdl_context.m_ticket_store.list_iterator(duration);
         const MDL_ticket *ticket= tickets++;)
      if (ticket->get_type() == MDL_EXCLUSIVE &&
          ticket->get_key()->mdl_namespace() == MDL_key::TABLE)
        locked.push_back(ticket->get_key());
  for (const MDL_key *key : locked)
  {
    const pkg_table_name name{text(key->db_name()), text(key->name())};
    rust->dropping(&name, occupant_of(thd, key->db_name(), key->name()));
  }
}

} // namespace pkg::guard
