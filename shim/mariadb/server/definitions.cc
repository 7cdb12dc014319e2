#include "mariadb/server/definitions.h"

#include <partition_info.h>
#include <sql_table.h>

namespace pkg
{
namespace
{

// Without memory it stays empty, and the session has a fatal error.
template <typename Item> class Array
{
public:
  Array(THD *thd, size_t capacity, const Item *&first, size_t &count)
      : m_items(static_cast<Item *>(alloc_root(thd->mem_root, (capacity + 1) * sizeof(Item)))),
        m_capacity(capacity), m_count(count)
  {
    first= m_items;
    count= 0;
  }

  void add(const Item &item)
  {
    if (m_items && m_count < m_capacity)
      m_items[m_count++]= item;
  }

private:
  Item *m_items;
  const size_t m_capacity;
  size_t &m_count;
};

pkg_text copy(THD *thd, const LEX_CSTRING &string)
{
  return pkg_guard_keep(session_of(thd), text(string));
}

pkg_text copy(THD *thd, const char *string) { return copy(thd, Lex_cstring_strlen(string)); }

pkg_ddl_column column_of(THD *thd, const Field &field)
{
  pkg_ddl_column column{};
  column.name= copy(thd, field.field_name);
  column.comment= copy(thd, field.comment);
  column.length= field.char_length();
  column.nullable= !(field.flags & NOT_NULL_FLAG);
  column.stored= field.stored_in_db();
  column.large= field.flags & BLOB_FLAG;
  column.auto_increment= field.unireg_check == Field::NEXT_NUMBER;
  column.invisible= field.invisible != VISIBLE;
  return column;
}

pkg_ddl_column column_of(THD *thd, const Create_field &field)
{
  pkg_ddl_column column{};
  column.name= copy(thd, field.field_name);
  column.replaces= copy(thd, field.change);
  column.length= uint32_t(field.length);
  column.nullable= !(field.flags & NOT_NULL_FLAG);
  column.stored= field.stored_in_db();
  column.large= field.flags & BLOB_FLAG;
  column.auto_increment= field.flags & AUTO_INCREMENT_FLAG;
  column.from_sequence= takes_next_value(field);
  column.comment= copy(thd, field.comment);
  column.invisible= field.invisible != VISIBLE;
  return column;
}

pkg_ddl_index index_of(THD *thd, const TABLE_SHARE &share, const KEY &key)
{
  pkg_ddl_index index{};
  index.name= copy(thd, key.name);
  index.unique= key.flags & HA_NOSAME;
  index.long_hash= key.algorithm == HA_KEY_ALG_LONG_HASH;
  index.special= key.algorithm == HA_KEY_ALG_FULLTEXT || key.algorithm == HA_KEY_ALG_RTREE ||
                 (share.field[key.key_part->fieldnr - 1]->type() == MYSQL_TYPE_GEOMETRY);
  const uint count= key.user_defined_key_parts - (key.without_overlaps ? 2 : 0);
  Array parts(thd, count, index.parts, index.part_count);
  for (const KEY_PART_INFO *part= key.key_part; part < key.key_part + count; part++)
  {
    const Field &field= *share.field[part->fieldnr - 1];
    const bool whole= part->length == field.key_length();
    if (field.invisible <= INVISIBLE_USER)
      parts.add({copy(thd, field.field_name), whole ? 0 : part->length / field.charset()->mbmaxlen,
                 bool(part->key_part_flag & HA_REVERSE_SORT)});
  }
  return index;
}

pkg_ddl_index index_of(THD *thd, const Key &key, const handlerton *engine)
{
  pkg_ddl_index index{};
  index.name= key.type == Key::PRIMARY ? copy(thd, "PRIMARY") : copy(thd, key.name);
  index.unique= key.type == Key::PRIMARY || key.type == Key::UNIQUE;
  index.long_hash= key.key_create_info.algorithm == HA_KEY_ALG_HASH && engine != heap_hton;
  index.if_not_exists= key.if_not_exists();
  Array parts(thd, key.columns.elements, index.parts, index.part_count);
  for (const Key_part_spec &part : key.columns)
    parts.add({copy(thd, part.field_name), part.length, compat::is_descending(part)});
  return index;
}

// The expression is not resolved yet, so the server's own collectors would take all columns for
// one.
void add_named_columns(THD *thd, Item *expression, Array<pkg_text> &columns)
{
  if (!expression)
    return;
  if (expression->type() == Item::FIELD_ITEM)
    columns.add(copy(thd, static_cast<Item_field *>(expression)->field_name));
  else if (expression->type() == Item::FUNC_ITEM)
  {
    auto *function= static_cast<Item_func *>(expression);
    for (uint i= 0; i < function->argument_count(); i++)
      add_named_columns(thd, function->arguments()[i], columns);
  }
}

// DROP CONSTRAINT means a foreign key of that name before it means a unique index.
bool names_foreign_key(THD *thd, TABLE *table, pkg_text name)
{
  List<FOREIGN_KEY_INFO> keys;
  if (table)
    table->file->get_foreign_key_list(thd, &keys);
  for (const FOREIGN_KEY_INFO &key : keys)
    if (!system_charset_info->strnncoll(key.foreign_id->str, key.foreign_id->length, name.data,
                                        name.length))
      return true;
  return false;
}

} // namespace

bool takes_next_value(const Create_field &field)
{
  Item::vcol_func_processor_result found;
  if (field.default_value)
    field.default_value->expr->walk(&Item::check_vcol_func_processor, false, &found);
  return found.errors & VCOL_NEXTVAL;
}

pkg_table_name copy_name(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table)
{
  return {copy(thd, schema), copy(thd, table)};
}

pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share, const TABLE *open)
{
  auto *definition= make_facts<pkg_ddl_definition>(thd);
  if (!definition)
    return nullptr;
  definition->engine= copy(thd, ha_resolve_storage_engine_name(share->db_type()));
  definition->sequence= share->table_type == TABLE_TYPE_SEQUENCE;
  definition->partitioned= share->partition_info_str;
  definition->versioned= share->versioned;
  Array columns(thd, share->fields, definition->columns, definition->column_count);
  Field *const *fields= open ? open->field : share->field;
  for (uint i= 0; i < share->fields; i++)
    if (fields[i]->invisible <= INVISIBLE_USER)
      columns.add(column_of(thd, *fields[i]));
  Array indexes(thd, share->keys, definition->indexes, definition->index_count);
  for (uint i= 0; i < share->keys; i++)
    indexes.add(index_of(thd, *share, share->key_info[i]));
  return definition;
}

void describe_foreign_keys(THD *thd, TABLE *table, pkg_ddl_definition &definition)
{
  List<FOREIGN_KEY_INFO> as_child, as_parent;
  table->file->get_foreign_key_list(thd, &as_child);
  table->file->get_parent_foreign_key_list(thd, &as_parent);
  Array columns(thd, (as_child.elements + as_parent.elements) * MAX_REF_PARTS,
                definition.foreign_key_columns, definition.foreign_key_column_count);
  for (FOREIGN_KEY_INFO &key : as_child)
    for (const LEX_CSTRING &name : key.foreign_fields)
      columns.add(copy(thd, name));
  for (FOREIGN_KEY_INFO &key : as_parent)
    for (const LEX_CSTRING &name : key.referenced_fields)
      columns.add(copy(thd, name));
}

void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &definition)
{
  definition.partitioned= true;
  if (scheme->full_part_field_array && scheme->list_of_part_fields &&
      scheme->part_field_list.is_empty() && !scheme->column_list)
    return;
  Array columns(thd, 8 * MAX_REF_PARTS, definition.partition_columns,
                definition.partition_column_count);
  if (scheme->full_part_field_array)
  {
    for (Field **field= scheme->full_part_field_array; *field; field++)
      columns.add(copy(thd, (*field)->field_name));
    return;
  }
  for (auto *names : {&scheme->part_field_list, &scheme->subpart_field_list})
    for (const char &name : *names)
      columns.add(copy(thd, &name));
  add_named_columns(thd, scheme->part_expr, columns);
  add_named_columns(thd, scheme->subpart_expr, columns);
}

void describe_clauses(THD *thd, TABLE *open, const handlerton *engine, pkg_ddl_alteration &to)
{
  Alter_info &clauses= thd->lex->alter_info;
  to.defined.engine= copy(thd, ha_resolve_storage_engine_name(engine));
  const size_t most_drops= clauses.drop_list.elements + clauses.key_list.elements;
  Array columns(thd, clauses.create_list.elements, to.defined.columns, to.defined.column_count);
  Array indexes(thd, clauses.key_list.elements, to.defined.indexes, to.defined.index_count);
  Array dropped_columns(thd, most_drops, to.dropped_columns, to.dropped_column_count);
  Array dropped_indexes(thd, most_drops, to.dropped_indexes, to.dropped_index_count);
  Array renames(thd, clauses.alter_list.elements, to.renamed_columns, to.renamed_column_count);

  for (const Create_field &field : clauses.create_list)
    columns.add(column_of(thd, field));
  for (const Key &key : clauses.key_list)
  {
    if (key.type == Key::FOREIGN_KEY)
      continue;
    indexes.add(index_of(thd, key, engine));
    if (key.or_replace())
      dropped_indexes.add(copy(thd, key.name));
  }
  for (const Alter_drop &drop : clauses.drop_list)
  {
    const pkg_text name= copy(thd, drop.name);
    if (drop.type == Alter_drop::COLUMN)
      dropped_columns.add(name);
    else if (drop.type == Alter_drop::KEY ||
             (drop.type == Alter_drop::CHECK_CONSTRAINT && !names_foreign_key(thd, open, name)))
      dropped_indexes.add(name);
  }
  Array defaults(thd, clauses.alter_list.elements, to.changed_defaults, to.changed_default_count);
  for (Alter_column &change : clauses.alter_list)
  {
    renames.add(
        {copy(thd, change.name), copy(thd, change.is_rename() ? change.new_name : change.name)});
    if (!change.is_rename())
      defaults.add(copy(thd, change.name));
  }
}

Private_share::Private_share(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table)
    : m_thd(thd)
{
  build_table_filename(m_path, sizeof m_path - 1, schema.str, table.str, "", 0);
  compat::init_private_share(thd, &share, schema.str, table.str, m_path);
}

Private_share::~Private_share() { free_table_share(&share); }

bool Private_share::read()
{
  const Silence silence(m_thd, true);
  return open_table_def(m_thd, &share, GTS_TABLE | GTS_USE_DISCOVERY) == OPEN_FRM_OK;
}

} // namespace pkg
