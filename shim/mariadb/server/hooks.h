// Every slot of MariaDB that a part may subscribe to, with those of common/server/engine_slots.h.
// docs/contributing/safety/hooks.md says who does, when, and what that assumes.
#pragma once

#include "mariadb/server/core.h"

#include <log_event.h>
#include <set_var.h>
#include <sql_base.h>
#include <sql_i_s.h>
#include <sql_plugin.h>
#include <sql_show.h>

#include "common/chain.h"
#include "mariadb/server/row_events.h"

extern "C" void *_ZTV20Sql_cmd_create_table[], *_ZTV19Sql_cmd_alter_table[], *_ZTV13select_create[],
    *_ZTV13select_insert[], *_ZTV31Alter_table_prelocking_strategy[],
    *_ZTV23DML_prelocking_strategy[], *_ZTVN5wsrep18wsrep_provider_v26E[], *_ZTV15Query_log_event[],
    *_ZTV26Query_compressed_log_event[], *_ZTV19Table_map_log_event[], *_ZTV14Gtid_log_event[];
extern int (*plugin_type_initialize[])(void *);

namespace pkg::hooks
{

template <void **vtable, auto method> void **in() { return slot_in(vtable, method); }

using Execution= Slot<bool(Sql_cmd *, THD *)>;
inline Execution create_table(in<_ZTV20Sql_cmd_create_table, &Sql_cmd::execute>);
inline Execution alter_table(in<_ZTV19Sql_cmd_alter_table, &Sql_cmd::execute>);

inline Slot<int(select_create *, List<Item> &, SELECT_LEX_UNIT *)>
    prepare_create_select(in<_ZTV13select_create, &select_result::prepare>);
inline Slot<bool(select_insert *)>
    end_insert_select(in<_ZTV13select_insert, &select_result::send_eof>);

// The statement's tables are open, and not yet locked.
using Opening= Slot<bool(Prelocking_strategy *, THD *)>;
inline Opening
    alter_opened(in<_ZTV31Alter_table_prelocking_strategy, &Prelocking_strategy::handle_end>);
inline Opening tables_opened(in<_ZTV23DML_prelocking_strategy, &Prelocking_strategy::handle_end>);

#ifdef WITH_WSREP
using Broadcast_status= decltype(wsrep::provider::error_not_allowed);
inline Slot<Broadcast_status(wsrep::provider *, wsrep::client_id, const wsrep::key_array &,
                             const wsrep::const_buffer &, wsrep::ws_meta &, int)>
    broadcast(in<_ZTVN5wsrep18wsrep_provider_v26E, &wsrep::provider::enter_toi>);
#endif

// Its class is private, so the slot is found from one of our variables.
inline Slot<sys_var_pluginvar *(sys_var *)> look_up_variable;

template <enum_schema_tables view>
inline Slot<int(THD *, TABLE_LIST *, TABLE *, bool, const LEX_CSTRING *, const LEX_CSTRING *)>
    list_table([] { return reinterpret_cast<void **>(&get_schema_table(view)->process_table); });

// One for each class of event.
using Applying= Slot<int(Rows_log_event *, rpl_group_info *)>;
template <void **vtable> inline Applying apply_row(in<vtable, &Rows_log_event::do_exec_row>);
template <typename... Arguments>
auto slot_like(int (Rows_log_event::*)(Arguments...)) -> Slot<int(Rows_log_event *, Arguments...)>;
template <void **vtable>
inline decltype(slot_like(&Rows_log_event::do_before_row_operations))
    begin_rows(in<vtable, &Rows_log_event::do_before_row_operations>);
template <void **vtable> inline Applying apply_rows(in<vtable, &Rows_log_event::do_apply_event>);
template <void **vtable>
inline Slot<int(Rows_log_event *, uchar *, size_t)>
    log_row(in<vtable, &Rows_log_event::do_add_row_data>);
template <void **vtable>
inline Slot<int(Query_log_event *, rpl_group_info *)>
    apply_statement(in<vtable, &Log_event::do_apply_event>);

inline Slot<int(Table_map_log_event *, rpl_group_info *)>
    map_table(in<_ZTV19Table_map_log_event, &Log_event::do_apply_event>);
inline Slot<bool(const Gtid_log_event *)>
    validate_gtid(in<_ZTV14Gtid_log_event, &Log_event::is_valid>);
inline Slot<Log_event_type(Gtid_log_event *)>
    ask_gtid_type(in<_ZTV14Gtid_log_event, &Log_event::get_type_code>);

inline Slot<int(void *)> start_engine(
    [] { return reinterpret_cast<void **>(&plugin_type_initialize[MYSQL_STORAGE_ENGINE_PLUGIN]); });

} // namespace pkg::hooks

#include "common/server/engine_slots.h"

namespace pkg::hooks
{

inline Engine_slot<&handlerton::discover_table_structure> discover_table_structure;
inline Engine_slot<&handlerton::discover_table_existence> discover_table_existence;
inline Engine_slot<&handlerton::drop_table> drop_table;
inline Handler_slot<&handler::update_create_info> update_create_info;

// None is unloaded meanwhile. One that is being uninstalled serves its open tables until they
// close.
template <typename Action> void for_each_engine(Action action)
{
  const auto visit= [](THD *, plugin_ref plugin, void *action) -> my_bool
  {
    (*static_cast<Action *>(action))(plugin_hton(plugin));
    return false;
  };
  plugin_foreach_with_mask(nullptr, visit, MYSQL_STORAGE_ENGINE_PLUGIN,
                           PLUGIN_IS_READY | PLUGIN_IS_DELETED, &action);
}

} // namespace pkg::hooks
