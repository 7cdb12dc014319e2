// Installs the hooks when the first table with a generated key shows up, and holds the one hook on
// the opening of a statement's tables.
#include "mariadb/key/hooks.h"

#include <mutex>
#include <sql_base.h>
#include <table_cache.h>

extern "C" void *_ZTV23DML_prelocking_strategy[];

namespace pkg::key
{
namespace
{

std::mutex installing;
bool is_running;
Hook<bool(Prelocking_strategy *, THD *)> opening;

// The server comes here once for each round of prelocking, and may close the tables in between.
bool after_opening(Prelocking_strategy *strategy, THD *thd)
{
  if (opening.original(strategy, thd) || refuses_row_events(thd))
    return true;
  // Galera opens its own tables between statements, while `lex` points into freed memory.
  if (!thd->query())
    return false;
  if (thd->lex->sql_command == SQLCOM_LOAD)
    prepare_load(thd);
  else if (thd->lex->sql_command == SQLCOM_SHOW_CREATE)
    prepare_show_create(thd);
  return false;
}

my_bool notice_if_open(void *cached, void *)
{
  auto *element= static_cast<TDC_element *>(cached);
  mysql_mutex_lock(&element->LOCK_table_share);
  if (TABLE *table= element->all_tables.front())
    notice(table->file, table->s);
  mysql_mutex_unlock(&element->LOCK_table_share);
  return false;
}

} // namespace

const pkg_key_callbacks *rust;

bool is_invisible(const Field *field) { return field->invisible != VISIBLE; }

uint place_of_key(const TABLE_SHARE *share)
{
  for (uint i= 0; share->visible_fields < share->fields && i < share->fields; i++)
    if (const Field *field= share->field[i];
        field->invisible == INVISIBLE_USER && (field->flags & PRI_KEY_FLAG) &&
        rust->format_of(text(field->field_name), text(field->comment), true,
                        field->unireg_check == Field::NEXT_NUMBER))
      return i;
  return share->fields;
}

void notice(handler *file, const TABLE_SHARE *share)
{
  if (!rust || !share->field || place_of_key(share) == share->fields)
    return;
  const std::lock_guard<std::mutex> lock(installing);
  if (!is_running)
    return;
  hook_insert_ids(file);
  hook_show_create(file);
  opening.install(slot_in(_ZTV23DML_prelocking_strategy, &Prelocking_strategy::handle_end),
                  after_opening);
}

} // namespace pkg::key

using namespace pkg::key;

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  rust= callbacks;
  {
    const std::lock_guard<std::mutex> lock(installing);
    is_running= true;
  }
  hook_listings();
  return !tdc_iterate(nullptr, notice_if_open, nullptr);
}

void pkg_key_remove()
{
  {
    const std::lock_guard<std::mutex> lock(installing);
    is_running= false;
  }
  opening.remove();
  unhook_listings();
  unhook_insert_ids();
}
