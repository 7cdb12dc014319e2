// Every slot of MySQL that a part may subscribe to, with those of common/server/engine_slots.h.
// docs/contributing/safety/hooks.md says who does, when, and what that assumes.
#pragma once

#include "mysql/server/core.h"

#include <mutex_lock.h>
#include <sql/item_func.h>
#include <sql/query_result.h>
#include <sql/rpl_mta_submode.h>
#include <sql/set_var.h>
#include <sql/sql_cmd_dml.h>
#include <sql/sql_plugin.h>
#include <sql/sql_plugin_ref.h>

#include "common/chain.h"
#include "mysql/server/row_events.h"

class Query_result_create;

extern "C" void *_ZTV20Sql_cmd_create_table[], *_ZTV19Sql_cmd_alter_table[],
    *_ZTV18Sql_cmd_drop_index[], *_ZTV20Sql_cmd_import_table[], *_ZTV19Query_result_create[],
    *_ZTV25Sql_cmd_show_create_table[], *_ZTV30Item_func_is_visible_dd_object[],
    *_ZTV15Query_log_event[], *_ZTV19Table_map_log_event[], *_ZTV14Gtid_log_event[],
    *_ZTV25Mts_submode_logical_clock[], *_ZTV20Mts_submode_database[];
extern int (*plugin_type_initialize[])(st_plugin_int *),
    (*plugin_type_deinitialize[])(st_plugin_int *);

namespace pkg::hooks
{

template <void **vtable, auto method> void **in() { return slot_in(vtable, method); }

using Execution= Slot<bool(Sql_cmd *, THD *)>;
inline Execution create_table(in<_ZTV20Sql_cmd_create_table, &Sql_cmd::execute>);
inline Execution alter_table(in<_ZTV19Sql_cmd_alter_table, &Sql_cmd::execute>);
inline Execution drop_index(in<_ZTV18Sql_cmd_drop_index, &Sql_cmd::execute>);
inline Execution import_table(in<_ZTV20Sql_cmd_import_table, &Sql_cmd::execute>);

inline Slot<bool(Query_result_create *, THD *)>
    create_for_select(in<_ZTV19Query_result_create, &Query_result::create_table_for_query_block>);
inline Slot<bool(Sql_cmd_dml *, THD *)>
    show_create_table(in<_ZTV25Sql_cmd_show_create_table, &Sql_cmd_dml::execute_inner>);

// The views of the data dictionary ask IS_VISIBLE_DD_OBJECT about each row.
inline Slot<bool(Item_func *, THD *)>
    resolve_visibility(in<_ZTV30Item_func_is_visible_dd_object, &Item_func::resolve_type>);
inline Slot<longlong(Item_func *)>
    ask_visibility(in<_ZTV30Item_func_is_visible_dd_object, &Item::val_int>);

// Its class is private, so the slot is found from one of our variables.
inline Slot<sys_var_pluginvar *(sys_var *)> look_up_variable;

// One for each class of event.
template <typename Event>
inline Slot<int(Rows_log_event *, const Relay_log_info *)>
    begin_rows([] { return slot_of_event<Event>(&Rows_log_event::do_before_row_operations); });
template <typename Event>
inline Slot<int(Rows_log_event *, uchar *, size_t)>
    log_row([] { return slot_of_event<Event>(&Rows_log_event::do_add_row_data); });

// Log_event is not such a class's first base, so the server calls through a later table in its
// vtable. Each table starts after the distance from its base to the object, and the type.
template <typename Event> void **applying_slot(void **vtable)
{
  constexpr size_t MOST_SLOTS= 64;
  alignas(Event) char object[sizeof(Event)];
  const Log_event *base= reinterpret_cast<Event *>(object);
  const ptrdiff_t distance= object - reinterpret_cast<const char *>(base);
  for (void **at= vtable; at < vtable + MOST_SLOTS; at++)
    if (reinterpret_cast<ptrdiff_t>(at[0]) == distance && at[1] == &typeid(Event))
      return at + VTABLE_HEADER + slot_of(&Log_event::do_apply_event);
  return nullptr;
}

inline Slot<int(Log_event *, const Relay_log_info *)>
    map_table([] { return applying_slot<Table_map_log_event>(_ZTV19Table_map_log_event); });
inline Slot<int(Query_log_event *, const Relay_log_info *)> apply_statement(
    []
    { return slot_of_event<Query_log_event>(_ZTV15Query_log_event, &Log_event::do_apply_event); });
inline Slot<int(Log_event *, const Relay_log_info *)>
    begin_group([] { return applying_slot<Gtid_log_event>(_ZTV14Gtid_log_event); });

using Scheduling= Slot<bool(Mts_submode *, const Relay_log_info &, Log_event &)>;
inline Scheduling schedule_by_clock(
    in<_ZTV25Mts_submode_logical_clock, &Mts_submode::set_multi_threaded_applier_context>);
#if PKG_HAS_SCHEDULER_BY_SCHEMA
inline Scheduling schedule_by_schema(
    in<_ZTV20Mts_submode_database, &Mts_submode::set_multi_threaded_applier_context>);
#endif

inline Slot<int(st_plugin_int *)> start_engine(
    [] { return reinterpret_cast<void **>(&plugin_type_initialize[MYSQL_STORAGE_ENGINE_PLUGIN]); });
inline Slot<int(st_plugin_int *)> end_view(
    [] {
      return reinterpret_cast<void **>(&plugin_type_deinitialize[MYSQL_INFORMATION_SCHEMA_PLUGIN]);
    });

} // namespace pkg::hooks

#include "common/server/engine_slots.h"

namespace pkg::hooks
{

inline Engine_slot<&handlerton::notify_exclusive_mdl> notify_exclusive_mdl;
inline Handler_slot<&handler::extra> extra;
inline Handler_slot<&handler::get_auto_increment> get_auto_increment;

// None is unloaded meanwhile. One that is being uninstalled serves its open tables until they
// close.
template <typename Action> void for_each_engine(Action action)
{
  const auto visit= [](THD *, plugin_ref plugin, void *action)
  {
    // The server's walk takes no reference. An engine leaves these states under this lock, before
    // anything of it is freed.
    MUTEX_LOCK(lock, &LOCK_plugin);
    handlerton *engine= plugin_data<handlerton *>(plugin);
    if (engine && (plugin_state(plugin) & (PLUGIN_IS_READY | PLUGIN_IS_DELETED)))
      (*static_cast<Action *>(action))(engine);
    return false;
  };
  plugin_foreach_with_mask(nullptr, +visit, MYSQL_STORAGE_ENGINE_PLUGIN,
                           PLUGIN_IS_READY | PLUGIN_IS_DELETED, &action);
}

} // namespace pkg::hooks
