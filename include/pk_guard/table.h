/* What the accelerator asks about a table that the current thread has open. */
#pragma once

typedef struct pkg_table pkg_table;

typedef struct pkg_open_table
{
  pkg_table *table;
  /* The server gives a table a new one each time that it loads its definition. */
  uint64_t definition;
} pkg_open_table;

typedef enum pkg_storage
{
  PKG_FIXED,
  /* A little-endian length, then the bytes. */
  PKG_VARYING,
  /* A little-endian length, then a pointer to the bytes. */
  PKG_BLOB,
  /* Stored as a BLOB, but equal values may differ in their bytes: MySQL's JSON. */
  PKG_DOCUMENT
} pkg_storage;

/* Bits in the two bytes at `offset`, read as a little-endian number. */
typedef struct pkg_bits
{
  uint32_t offset;
  uint16_t mask;
} pkg_bits;

typedef struct pkg_column
{
  uint32_t offset;
  pkg_storage storage;
  /* Of the value if it is fixed, and otherwise of its length. */
  uint32_t length;
  pkg_bits null;
  pkg_bits high_bits;
  /* The server compares it, if an event carries it. */
  bool compared;
  /* In the primary key, or in a unique key that serves as one. */
  bool is_in_key;
  pkg_text name;
} pkg_column;

/* Which transactions hold a lock on an InnoDB table. */
typedef struct pkg_writers
{
  bool own;
  bool others;
} pkg_writers;

pkg_table_name pkg_table_name_of(const pkg_table *table);
bool pkg_table_is_versioned(const pkg_table *table);

/*
  A store is the rows of one InnoDB table or partition, by InnoDB's id, which is 0 for a partition
  that is not open. A table of another engine has one store, named after its definition.
*/
uint32_t pkg_table_store_count(const pkg_table *table);
uint64_t pkg_table_store(const pkg_table *table, uint32_t number);

uint32_t pkg_table_column_count(const pkg_table *table);
pkg_column pkg_table_column(const pkg_table *table, uint32_t number);
/* Whether a BLOB that is not NULL stands at this offset of one of the table's records. */
bool pkg_table_has_blob(const pkg_table *table, const uint8_t *record, size_t offset,
                        size_t length_bytes);

/* Only an applier or a build thread asks these. It has locked every partition. */
void pkg_table_mark_cascaded(const pkg_table *table, bool *columns);
pkg_writers pkg_table_writers(const pkg_table *table);
uint64_t pkg_table_estimate_rows(pkg_table *table);
