// Installs the hooks when the first table with a generated key shows up, and holds the one hook on
// the opening of a statement's tables.
#include "mariadb/key/hooks.h"

#include <table_cache.h>

namespace pkg::key
{
namespace
{

// The server comes here once for each round of prelocking, and may close the tables in between.
bool after_opening(Prelocking_strategy *strategy, THD *thd)
{
  if (hooks::tables_opened.pass(GENERATED_KEY, strategy, thd) || refuses_row_events(thd))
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
  if (!share->field || place_of_key(share) == share->fields)
    return;
  hook_insert_ids(file);
  hook_show_create(file);
  hooks::tables_opened.subscribe(GENERATED_KEY, after_opening);
}

} // namespace pkg::key

using namespace pkg;

bool pkg_key_install(const pkg_key_callbacks *callbacks)
{
  key::rust= callbacks;
  open_part(GENERATED_KEY);
  return key::hook_listings() && hooks::for_every_engine<GENERATED_KEY, key::watch_engine>() &&
         !tdc_iterate(nullptr, key::notice_if_open, nullptr);
}

void pkg_key_remove() { hooks::close_part(GENERATED_KEY); }
