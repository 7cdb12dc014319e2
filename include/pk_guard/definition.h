/* A table's columns and indexes. */
#pragma once

typedef struct pkg_ddl_column
{
  pkg_text name;
  pkg_text comment;
  pkg_text replaces; /* in an alteration, the column that this redefines; empty for a new one */
  uint32_t length;   /* in characters */
  bool nullable;
  bool stored;
  bool large; /* a BLOB or TEXT, which only a prefix or a long hash can index */
  bool auto_increment;
  bool from_sequence; /* in an alteration, its default is the next value of a sequence */
  bool invisible;
} pkg_ddl_column;

typedef struct pkg_ddl_index_part
{
  pkg_text column;
  uint32_t prefix; /* in characters; 0 for the whole column */
  bool descending;
} pkg_ddl_index_part;

/* Without the parts that the server appends, for system versioning or a period. */
typedef struct pkg_ddl_index
{
  pkg_text name; /* PRIMARY for the primary key; empty if the server is to choose */
  const pkg_ddl_index_part *parts;
  size_t part_count;
  bool unique;
  bool long_hash;
  bool special; /* full-text, spatial or vector */
  bool if_not_exists;
} pkg_ddl_index;

typedef struct pkg_ddl_definition
{
  pkg_text engine;
  const pkg_ddl_column *columns;
  size_t column_count;
  const pkg_ddl_index *indexes;
  size_t index_count;
  const pkg_text *foreign_key_columns; /* at either end of a foreign key */
  size_t foreign_key_column_count;
  /* Only for an open table, and for a statement with PARTITION BY. */
  const pkg_text *partition_columns;
  size_t partition_column_count;
  bool sequence;
  bool partitioned;
  bool versioned;
} pkg_ddl_definition;
