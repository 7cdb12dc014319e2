// Leaves the key out of SHOW and information_schema, for the sessions that are not to see it.
#include "mariadb/key/hooks.h"

#include <optional>
#include <string_view>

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
      : m_name(result->field[name_column], {{static_cast<Store>(&Field::store), store_name}}),
        m_file(result->file,
               m_name ? vtable_with(vtable_of(result->file), {{&handler::write_row, skip_row}})
                      : nullptr)
  {
    current= this;
  }

private:
  using Store= int (Field::*)(const char *, size_t, CHARSET_INFO *);

  static int skip_row(handler *, const uchar *) { return 0; }

  // The name is seen on its way, since a column that the query does not read keeps nothing.
  static int store_name(Field *field, const char *name, size_t length, CHARSET_INFO *charset)
  {
    if (std::string_view(name, length) == "PRIMARY" && current->m_file)
      return 0;
    current->m_name.put_back();
    current->m_file.put_back();
    return field->store(name, length, charset);
  }

  static inline thread_local Without_index *current;
  Using_vtable m_name, m_file;
};

template <enum_schema_tables view, typename Disguise> bool hook_listing()
{
  const auto list= [](THD *thd, TABLE_LIST *listed, TABLE *result, bool has_failed,
                      const LEX_CSTRING *schema, const LEX_CSTRING *name)
  {
    std::optional<Disguise> disguise;
    if (!has_failed && hides_key_of(thd, listed))
      disguise.emplace(listed->table, result);
    return hooks::list_table<view>.pass(GENERATED_KEY, thd, listed, result, has_failed, schema,
                                        name);
  };
  return hooks::list_table<view>.subscribe(GENERATED_KEY, list);
}

void add_options(handler *file, HA_CREATE_INFO *options)
{
  hooks::update_create_info.pass(GENERATED_KEY, file, options);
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

bool hook_listings()
{
  return hook_listing<SCH_COLUMNS, Without_column>() &&
         hook_listing<SCH_TABLES, Without_column>() &&
         hook_listing<SCH_STATISTICS, Without_index<5>>() &&
         hook_listing<SCH_TABLE_CONSTRAINTS, Without_index<2>>() &&
         hook_listing<SCH_KEY_COLUMN_USAGE, Without_index<2>>();
}

void hook_show_create(handler *file)
{
  hooks::update_create_info.subscribe(GENERATED_KEY, add_options, file);
}

} // namespace pkg::key
