// Leaves the key out of SHOW and information_schema, for the sessions that are not to see it.
#include "mariadb/key/hooks.h"

#include <sql_i_s.h>
#include <sql_show.h>
#include <string_view>

#include "common/class_hook.h"
#include "common/vtable_copy.h"
#include "mariadb/engine_list.h"

namespace pkg::key
{
namespace
{

bool hides_key_of(THD *thd, const TABLE_LIST *listed)
{
  return listed && !listed->view && column_of(listed->table) && is_hidden_from(thd);
}

// While it lives, the table has no counter, no primary key and no column for them. No other thread
// has this instance of it.
class Without_column
{
public:
  Without_column(TABLE *table, TABLE *)
      : m_table(table), m_key(std::exchange(table->found_next_number_field, nullptr))
  {
    m_key->invisible= INVISIBLE_SYSTEM;
    for (Field **field= table->field; *field; field++)
      (*field)->flags&= ~PRI_KEY_FLAG;
  }

  ~Without_column()
  {
    for (uint i= 0; i < m_table->s->fields; i++)
      m_table->field[i]->flags|= m_table->s->field[i]->flags & PRI_KEY_FLAG;
    m_key->invisible= INVISIBLE_USER;
    m_table->found_next_number_field= m_key;
  }

private:
  TABLE *const m_table;
  Field *const m_key;
};

// While it lives, the result takes no row about the primary key. Those come first, so all is put
// back before a row can make the server replace the result's handler.
template <uint name_column> class Without_index
{
public:
  Without_index(TABLE *, TABLE *result)
  {
    using Store= int (Field::*)(const char *, size_t, CHARSET_INFO *);
    current= {result, vtable_of(result->file), vtable_of(result->field[name_column])};
    void **skipping= vtable_with(
        current.of_file, {{slot_of(&handler::write_row), reinterpret_cast<void *>(skip_row)}});
    void **watching= vtable_with(
        current.of_name, {{slot_of<Store>(&Field::store), reinterpret_cast<void *>(store_name)}});
    if (!skipping || !watching)
      return;
    vtable_of(result->file)= skipping;
    vtable_of(result->field[name_column])= watching;
  }

  ~Without_index() { put_back(); }

private:
  static int skip_row(handler *, const uchar *) { return 0; }

  // The name is seen on its way, since a column that the query does not read keeps nothing.
  static int store_name(Field *field, const char *name, size_t length, CHARSET_INFO *charset)
  {
    if (std::string_view(name, length) == "PRIMARY")
      return 0;
    put_back();
    return field->store(name, length, charset);
  }

  static void put_back()
  {
    if (TABLE *result= std::exchange(current.result, nullptr))
    {
      vtable_of(result->file)= current.of_file;
      vtable_of(result->field[name_column])= current.of_name;
    }
  }

  static inline thread_local struct
  {
    TABLE *result;
    void **of_file, **of_name;
  } current;
};

template <enum_schema_tables view, typename Disguise> struct Listing
{
  static inline Hook<int(THD *, TABLE_LIST *, TABLE *, bool, const LEX_CSTRING *,
                         const LEX_CSTRING *)>
      hook;

  static int list(THD *thd, TABLE_LIST *listed, TABLE *result, bool has_failed,
                  const LEX_CSTRING *schema, const LEX_CSTRING *name)
  {
    if (has_failed || !hides_key_of(thd, listed))
      return hook.original(thd, listed, result, has_failed, schema, name);
    const Disguise disguise(listed->table, result);
    return hook.original(thd, listed, result, has_failed, schema, name);
  }

  static void set(bool is_on)
  {
    if (is_on)
      hook.install(reinterpret_cast<void **>(&get_schema_table(view)->process_table), list);
    else
      hook.remove();
  }
};

void set_listings(bool is_on)
{
  Listing<SCH_COLUMNS, Without_column>::set(is_on);
  Listing<SCH_TABLES, Without_column>::set(is_on);
  Listing<SCH_STATISTICS, Without_index<5>>::set(is_on);
  Listing<SCH_TABLE_CONSTRAINTS, Without_index<2>>::set(is_on);
  Listing<SCH_KEY_COLUMN_USAGE, Without_index<2>>::set(is_on);
}

void add_options(handler *file, HA_CREATE_INFO *options);
Class_hook<&handler::update_create_info, void(handler *, HA_CREATE_INFO *)> describing(add_options);

void add_options(handler *file, HA_CREATE_INFO *options)
{
  describing.original(file, options);
  THD *thd= current_thd;
  if (thd && thd->lex->sql_command == SQLCOM_SHOW_CREATE && column_of(file->table) &&
      is_hidden_from(thd))
    options->auto_increment_value= 0;
}

template <typename Object> Object *copy_of(THD *thd, const Object *object, size_t bytes)
{
  return static_cast<Object *>(memdup_root(thd->mem_root, object, bytes));
}

} // namespace

bool sees_binlog(THD *thd)
{
  constexpr privilege_t ANY= SUPER_ACL | REPL_SLAVE_ACL | REPL_SLAVE_ADMIN_ACL |
                             REPL_MASTER_ADMIN_ACL | SLAVE_MONITOR_ACL | BINLOG_MONITOR_ACL |
                             BINLOG_ADMIN_ACL | BINLOG_REPLAY_ACL;
  return (thd->security_ctx->master_access & ANY) != NO_ACL;
}

// The statement prints a shallow copy, which it only reads, and closes the real table. No hook
// comes between the printing and that, so a change to the real one could not be taken back.
void prepare_show_create(THD *thd)
{
  TABLE_LIST *shown= thd->lex->query_tables;
  if (!hides_key_of(thd, shown))
    return;
  const TABLE *real= shown->table;
  const Field *real_key= real->found_next_number_field;
  TABLE *table= copy_of(thd, real, sizeof(TABLE));
  TABLE_SHARE *share= copy_of(thd, real->s, sizeof(TABLE_SHARE));
  KEY *indexes= copy_of(thd, real->s->key_info, compat::index_count(real->s) * sizeof(KEY));
  Field **fields= copy_of(thd, real->field, (real->s->fields + 1) * sizeof(Field *));
  Field *key= copy_of(thd, real_key, real_key->size_of());
  if (!table || !share || !indexes || !fields || !key)
    return;
  key->invisible= INVISIBLE_SYSTEM;
  indexes[share->primary_key].flags|= HA_INVISIBLE_KEY;
  fields[key->field_index]= key;
  share->key_info= indexes;
  table->s= share;
  table->field= fields;
  table->found_next_number_field= nullptr;
  shown->table= table;
}

void hook_listings() { set_listings(true); }

void hook_show_create(handler *file) { describing.install(file); }

void unhook_listings()
{
  set_listings(false);
  for_each_engine([](handlerton *engine) { describing.remove(engine); });
}

} // namespace pkg::key
