// Leaves the key out of SHOW and information_schema, for the sessions that are not to see it.
//
// The server's own switch would hide its own keys too, and misses ours on MyISAM or by another
// name. The listings open no table, so these hooks are always there.
#include "mysql/key/hooks.h"

#include <sql/auth/auth_acls.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/types/column.h>
#include <sql/dd/types/table.h>
#include <sql/item_func.h>
#include <sql/protocol.h>
#include <sql/sql_show.h>

namespace pkg::key
{
namespace
{

// The first is a column of the table's row. The third is the `options` of the row in question: the
// table, a column or an index.
Field *argument(Item_func *call, uint number)
{
  Item *item= call->arg_count == 3 ? call->args[number]->real_item() : nullptr;
  return item && item->type() == Item::FIELD_ITEM ? static_cast<Item_field *>(item)->field
                                                  : nullptr;
}

Field *field_named(const TABLE *row, const char *name)
{
  for (Field **field= row->field; *field; field++)
    if (!strcmp((*field)->field_name, name))
      return *field;
  return nullptr;
}

std::string_view value_of(Field *field, String &buffer)
{
  const String *value= field && !field->is_null() ? field->val_str(&buffer) : nullptr;
  return value ? std::string_view(value->ptr(), value->length()) : "";
}

bool resolve(Item_func *call, THD *thd)
{
  const auto read= [](const Field *of_row, std::initializer_list<const char *> names)
  {
    for (const char *name : names)
      if (const Field *field= field_named(of_row->table, name))
        bitmap_set_bit(of_row->table->read_set, field->field_index());
  };
  if (const Field *table= argument(call, 0), *options= argument(call, 2); table && options)
  {
    read(table, {"id", "engine", "partition_type", "se_private_data", "options"});
    read(options, {"name", "hidden"});
  }
  return hooks::resolve_visibility.pass(GENERATED_KEY, call, thd);
}

// Empty if the table has no key of ours.
std::string key_of_table(THD *thd, const TABLE *row)
{
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  const Field *id= field_named(row, "id");
  dd::Table *table= nullptr;
  if (!id || thd->dd_client()->acquire_uncached(id->val_int(), &table) || !table)
    return {};
  for (const dd::Column *column : std::as_const(*table).columns())
    if (column->column_key() == dd::Column::CK_PRIMARY &&
        rust->format_of(text(column->name().c_str()), text(column->comment().c_str()),
                        column->hidden() == dd::Column::enum_hidden_type::HT_HIDDEN_USER,
                        column->is_auto_increment()) == PKG_PLAIN_KEY)
      return column->name().c_str();
  return {};
}

// Reading a definition is slow, so the common table is ruled out by its row. InnoDB notes there the
// counter that a table was created with, which for our key is large unless it has been reset.
bool may_have_key(const TABLE *row)
{
  StringBuffer<STRING_BUFFER_USUAL_SIZE> buffer;
  const auto value= [&](const char *name) { return value_of(field_named(row, name), buffer); };
  if (value("engine") != "InnoDB" || value("options").find("gipk=") != std::string_view::npos)
    return true;
  const bool is_partitioned= !value("partition_type").empty();
  const std::string_view data= value("se_private_data"), label= "autoinc=";
  const size_t at= data.find(label);
  constexpr size_t DIGITS_OF_LARGE= 10;
  return at != data.npos && (is_partitioned || has_met_other_name ||
                             data.find(';', at) - at - label.size() >= DIGITS_OF_LARGE);
}

bool is_of_hidden_key(THD *thd, const TABLE *table, const TABLE *row)
{
  const std::string_view kind= row->s->table_name.str;
  StringBuffer<STRING_BUFFER_USUAL_SIZE> name_buffer, buffer;
  const std::string_view name= value_of(field_named(row, "name"), name_buffer);
  const auto is_hidden= [&]
  { return is_hidden_from(thd, !value_of(field_named(table, "partition_type"), buffer).empty()); };
  if (kind == "columns")
    return value_of(field_named(row, "hidden"), buffer) == "User" && is_hidden() &&
           key_of_table(thd, table) == name;
  return (row == table || (kind == "indexes" && name == "PRIMARY")) && may_have_key(table) &&
         is_hidden() && !key_of_table(thd, table).empty();
}

longlong is_visible(Item_func *call)
try
{
  const longlong verdict= hooks::ask_visibility.pass(GENERATED_KEY, call);
  const Field *table= argument(call, 0), *options= argument(call, 2);
  return verdict &&
         !(table && options && is_of_hidden_key(current_thd, table->table, options->table));
}
catch (const std::bad_alloc &)
{
  return true;
}

// A statement stays on one thread.
thread_local uint strings_sent;

// The table's name comes first, and then its definition. The table is open meanwhile.
bool send_without_key(Protocol *protocol, const char *string, size_t length,
                      const CHARSET_INFO *charset)
{
  THD *thd= current_thd;
  const Table_ref *shown= thd->lex->query_tables;
  const Field *key=
      ++strings_sent == 2 && shown && !shown->is_view() ? column_of(shown->table) : nullptr;
  const bool hides= key && is_hidden_from(thd, shown->table->part_info);
  if (char *copy= hides ? thd->strmake(string, length) : nullptr)
  {
    length= rust->strip_key(copy, length, text(key->field_name));
    string= copy;
  }
  const Using_vtable own(protocol, vtable_of_class(protocol));
  return protocol->store_string(string, length, charset);
}

bool show_create(Sql_cmd_dml *command, THD *thd)
{
  Protocol *protocol= thd->get_protocol();
  strings_sent= 0;
  const Using_vtable watched(
      protocol, is_hidden_from(thd) ? vtable_with(vtable_of(protocol),
                                                  {{&Protocol::store_string, send_without_key}})
                                    : nullptr);
  return hooks::show_create_table.pass(GENERATED_KEY, command, thd);
}

} // namespace

bool sees_binlog(THD *thd)
{
  Security_context *account= thd->security_context();
  const auto holds= [account](std::string_view name)
  { return account->has_global_grant(name.data(), name.size()).first; };
  return account->check_access(SUPER_ACL | REPL_SLAVE_ACL | REPL_CLIENT_ACL, "", true) ||
         holds("BINLOG_ADMIN") || holds("REPLICATION_SLAVE_ADMIN") || holds("REPLICATION_APPLIER");
}

bool hook_listings()
{
  return hooks::resolve_visibility.subscribe(GENERATED_KEY, resolve) &&
         hooks::ask_visibility.subscribe(GENERATED_KEY, is_visible) &&
         hooks::show_create_table.subscribe(GENERATED_KEY, show_create);
}

} // namespace pkg::key
