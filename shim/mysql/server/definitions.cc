#include "mysql/server/definitions.h"

#include <sql/create_field.h>
#include <sql/dd/cache/dictionary_client.h>
#include <sql/dd/types/table.h>
#include <sql/dd_table_share.h>
#include <sql/key_spec.h>
#include <sql/partition_info.h>

namespace pkg
{
namespace
{

// Fills a list with what `convert` makes of each source. Without memory, the session has an error.
template <typename Facts, typename Sources, typename Convert>
void fill(THD *thd, const Facts *&first, size_t &count, const Sources &sources, Convert convert)
{
  Facts *items= thd->mem_root->ArrayAlloc<Facts>(std::size(sources) + 1);
  first= items;
  count= 0;
  for (const auto &source : sources)
    if (const std::optional<Facts> item= convert(source); item && items)
      items[count++]= *item;
}

template <typename Text> pkg_text copy(THD *thd, const Text &string)
{
  return pkg_guard_keep(session_of(thd), text(string));
}

pkg_ddl_column column_of(THD *thd, const Field &field)
{
  return {.name= copy(thd, field.field_name),
          .comment= copy(thd, field.comment),
          .replaces= {},
          .length= field.char_length(),
          .nullable= !field.is_flag_set(NOT_NULL_FLAG),
          .stored= field.stored_in_db,
          .large= field.is_flag_set(BLOB_FLAG),
          .auto_increment= bool(field.auto_flags & Field::NEXT_NUMBER),
          .from_sequence= false,
          .invisible= field.is_hidden()};
}

pkg_ddl_column column_of(THD *thd, const Create_field &field)
{
  return {.name= copy(thd, field.field_name),
          .comment= copy(thd, field.comment),
          .replaces= copy(thd, field.change),
          .length= uint32_t(field.m_max_display_width_in_codepoints),
          .nullable= !(field.flags & NOT_NULL_FLAG),
          .stored= !field.is_virtual_gcol(),
          .large= bool(field.flags & BLOB_FLAG),
          .auto_increment= bool(field.auto_flags & Field::NEXT_NUMBER),
          .from_sequence= false,
          .invisible= field.hidden != dd::Column::enum_hidden_type::HT_VISIBLE};
}

pkg_ddl_index index_of(THD *thd, const TABLE_SHARE &share, const KEY &key)
{
  pkg_ddl_index index{};
  index.name= copy(thd, key.name);
  index.unique= key.flags & HA_NOSAME;
  index.special= key.flags & (HA_FULLTEXT | HA_SPATIAL);
  fill(thd, index.parts, index.part_count, Span(key.key_part, key.user_defined_key_parts),
       [&](const KEY_PART_INFO &part)
       {
         const Field &field= *share.field[part.fieldnr - 1];
         const bool whole= part.length == field.key_length();
         return pkg_ddl_index_part{copy(thd, field.field_name),
                                   whole ? 0 : part.length / field.charset()->mbmaxlen,
                                   bool(part.key_part_flag & HA_REVERSE_SORT)};
       });
  return index;
}

std::optional<pkg_ddl_index> index_of(THD *thd, const Key_spec &key)
{
  if (key.type == KEYTYPE_FOREIGN)
    return {};
  pkg_ddl_index index{};
  index.name= key.type == KEYTYPE_PRIMARY ? text("PRIMARY") : copy(thd, key.name);
  index.unique= key.type == KEYTYPE_PRIMARY || key.type == KEYTYPE_UNIQUE;
  fill(thd, index.parts, index.part_count, key.columns,
       [thd](const Key_part_spec *part)
       {
         return pkg_ddl_index_part{copy(thd, part->get_field_name()), part->get_prefix_length(),
                                   !part->is_ascending()};
       });
  return index;
}

void describe_drops(THD *thd, const Alter_info &clauses, pkg_ddl_alteration &to)
{
  const auto named= [thd](bool is_wanted, const char *name)
  { return is_wanted ? std::optional(copy(thd, name)) : std::nullopt; };
  fill(thd, to.dropped_columns, to.dropped_column_count, clauses.drop_list,
       [&](const Alter_drop *drop) { return named(drop->type == Alter_drop::COLUMN, drop->name); });
  // DROP CONSTRAINT fails if its name could mean two things.
  fill(thd, to.dropped_indexes, to.dropped_index_count, clauses.drop_list,
       [&](const Alter_drop *drop)
       {
         return named(drop->type == Alter_drop::KEY || drop->type == Alter_drop::ANY_CONSTRAINT,
                      drop->name);
       });
}

void add_named_columns(Item *expression, Mem_root_array<const char *> &names)
{
  if (expression)
    WalkItem(expression, enum_walk::POSTFIX,
             [&](Item *item)
             {
               return item->type() == Item::FIELD_ITEM &&
                      names.push_back(down_cast<Item_field *>(item)->field_name);
             });
}

} // namespace

// Foreign keys are left out: the server itself refuses to drop a column that one uses.
pkg_ddl_definition *describe(THD *thd, const TABLE_SHARE *share)
{
  auto *table= new (thd->mem_root) pkg_ddl_definition{};
  if (!table)
    return nullptr;
  table->engine= copy(thd, ha_resolve_storage_engine_name(share->db_type()));
  table->partitioned= share->m_part_info;
  fill(thd, table->columns, table->column_count, Span(share->field, share->fields),
       [thd](const Field *field) { return column_of(thd, *field); });
  fill(thd, table->indexes, table->index_count, Span(share->key_info, share->keys),
       [&](const KEY &key) { return index_of(thd, *share, key); });
  return table;
}

const pkg_ddl_definition *describe(THD *thd, const char *schema, const dd::Table &table)
{
  const Silence silence(thd, true);
  TABLE_SHARE share;
  init_tmp_table_share(thd, &share, schema, 0, table.name().c_str(), "", nullptr);
  const auto *definition= open_table_def(thd, &share, table) ? nullptr : describe(thd, &share);
  free_table_share(&share);
  return definition;
}

const pkg_ddl_definition *describe_stored(THD *thd, const char *schema, const char *table)
{
  const Silence silence(thd, true);
  const dd::cache::Dictionary_client::Auto_releaser releaser(thd->dd_client());
  const dd::Table *stored= nullptr;
  if (thd->dd_client()->acquire(schema, table, &stored) || !stored ||
      stored->hidden() != dd::Abstract_table::HT_VISIBLE)
    return nullptr;
  return describe(thd, schema, *stored);
}

void describe_partitioning(THD *thd, partition_info *scheme, pkg_ddl_definition &table)
{
  Mem_root_array<const char *> names(thd->mem_root);
  for (auto *listed : {&scheme->part_field_list, &scheme->subpart_field_list})
    for (const char &name : *listed)
      names.push_back(&name);
  add_named_columns(scheme->part_expr, names);
  add_named_columns(scheme->subpart_expr, names);
  fill(thd, table.partition_columns, table.partition_column_count, names,
       [thd](const char *name) { return copy(thd, name); });
}

const pkg_ddl_alteration *describe_clauses(THD *thd, const Alter_info &clauses,
                                           const pkg_ddl_definition *before)
{
  auto *to= new (thd->mem_root) pkg_ddl_alteration{};
  if (!to)
    return nullptr;
  // DROP INDEX has no table options.
  const HA_CREATE_INFO *options= thd->lex->create_info;
  const auto sets= [options](auto option) { return options && (options->used_fields & option); };
  pkg_ddl_definition &defined= to->defined;
  const handlerton *engine= sets(HA_CREATE_USED_ENGINE) ? options->db_type : nullptr;
  defined.engine=
      before && !engine
          ? before->engine
          : copy(thd, ha_resolve_storage_engine_name(engine ? engine : ha_default_handlerton(thd)));
  defined.partitioned= thd->lex->part_info || (before && before->partitioned);
  if (thd->lex->part_info)
    describe_partitioning(thd, thd->lex->part_info, defined);
  to->sorts_rows= clauses.flags & Alter_info::ALTER_ORDER;
  to->sets_auto_increment= sets(HA_CREATE_USED_AUTO);
  to->forbids_copy= clauses.requested_algorithm != Alter_info::ALTER_TABLE_ALGORITHM_DEFAULT &&
                    clauses.requested_algorithm != Alter_info::ALTER_TABLE_ALGORITHM_COPY;
  to->builds_in_parallel= true;

  fill(thd, defined.columns, defined.column_count, clauses.create_list,
       [thd](const Create_field &field) { return column_of(thd, field); });
  fill(thd, defined.indexes, defined.index_count, clauses.key_list,
       [thd](const Key_spec *key) { return index_of(thd, *key); });
  fill(thd, to->renamed_columns, to->renamed_column_count, clauses.alter_list,
       [thd](const Alter_column *change)
       {
         const char *name= change->m_new_name ? change->m_new_name : change->name;
         return pkg_ddl_rename{copy(thd, change->name), copy(thd, name)};
       });
  fill(thd, to->changed_defaults, to->changed_default_count, clauses.alter_list,
       [thd](const Alter_column *change)
       {
         const bool is_default= change->change_type() == Alter_column::Type::SET_DEFAULT ||
                                change->change_type() == Alter_column::Type::DROP_DEFAULT;
         return is_default ? std::optional(copy(thd, change->name)) : std::nullopt;
       });
  describe_drops(thd, clauses, *to);
  return to;
}

} // namespace pkg
