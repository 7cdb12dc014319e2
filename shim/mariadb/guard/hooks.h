// The guard's hooks. Those on statements refuse or rewrite before the server has done anything.
// The one on engines has the last word, on the definition that the server has built.
#pragma once

#include "mariadb/guard/facts.h"
#include "mariadb/server/hooks.h"

namespace pkg::guard
{

bool hook_create();
bool hook_alter();
bool hook_engines();

// Has the next definition that this statement gives to an engine judged.
void expect_table(THD *thd, pkg_ddl_kind kind, pkg_ddl_stage stage);

// Judges the current RENAME TABLE.
bool refuses_rename(THD *thd, pkg_ddl_stage stage);

// Tells Rust what has the name, which is locked and about to be vacated.
void report_drop(THD *thd, const LEX_CSTRING &schema, const LEX_CSTRING &table);
void report_drop(THD *thd, const char *path);

// Passes for a handler of an engine, but reaches no table.
class Inert_handler final : public handler
{
public:
  using handler::handler;

  int rename_table(const char *, const char *) override { return EPERM; }
  ulong index_flags(uint, uint, bool) const override { return HA_READ_ORDER; }
  Table_flags table_flags() const override { return 0; }
  int create(const char *, TABLE *, HA_CREATE_INFO *) override { return EPERM; }
  int open(const char *, int, uint) override { return EPERM; }
  int close() override { return 0; }
  int info(uint) override { return 0; }
  int rnd_init(bool) override { return EPERM; }
  int rnd_next(uchar *) override { return EPERM; }
  int rnd_pos(uchar *, uchar *) override { return EPERM; }
  void position(const uchar *) override {}
  THR_LOCK_DATA **store_lock(THD *, THR_LOCK_DATA **to, thr_lock_type) override { return to; }
};

} // namespace pkg::guard
