-- Loads pk_guard into a running MySQL server. The first statement starts the accelerator and the
-- guard, and each of the others adds a table to information_schema.
-- If the server has tables of an engine that is loaded as a plugin, run only the first: see mysql.md.
INSTALL PLUGIN pk_guard SONAME 'pk_guard.so';
INSTALL PLUGIN PK_GUARD_TABLES SONAME 'pk_guard.so';
INSTALL PLUGIN PK_GUARD_INDEXES SONAME 'pk_guard.so';
INSTALL PLUGIN PK_GUARD_VERDICTS SONAME 'pk_guard.so';
INSTALL PLUGIN PK_GUARD_BARRIERS SONAME 'pk_guard.so';
