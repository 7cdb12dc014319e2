// What both vendors' hooks for the barrier share. Include it after the server's headers.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string_view>
#include <thread>

namespace pkg::barrier
{

// Set at the first install, and valid for good.
extern const pkg_barrier_callbacks *rust;

bool hook_gate();
bool hook_applier();

// It is part of the C++ library's ABI, and so the same after a restart.
inline uint64_t hash(pkg_text bytes)
{
  return std::hash<std::string_view>()({bytes.data, bytes.length});
}

// The gate and the applier each have their own copy of an event.
inline uint64_t fingerprint(pkg_text schema, pkg_text query, uint64_t time, uint64_t offset)
{
  return ((hash(schema) * 31 + hash(query)) * 31 + time) * 31 + offset;
}

inline pkg_barrier_command command_of(const LEX *lex)
{
  switch (lex->sql_command)
  {
  case SQLCOM_CREATE_TABLE:
    return PKG_BARRIER_CREATE_TABLE;
  case SQLCOM_ALTER_TABLE:
    return PKG_BARRIER_ALTER_TABLE;
  case SQLCOM_CREATE_INDEX:
  case SQLCOM_DROP_INDEX:
    return PKG_BARRIER_INDEX;
  case SQLCOM_RENAME_TABLE:
    return PKG_BARRIER_RENAME_TABLE;
  case SQLCOM_TRUNCATE:
    return PKG_BARRIER_TRUNCATE;
  case SQLCOM_DROP_TABLE:
    return PKG_BARRIER_DROP_TABLE;
  case SQLCOM_CREATE_DB:
    return PKG_BARRIER_CREATE_SCHEMA;
  case SQLCOM_DROP_DB:
    return PKG_BARRIER_DROP_SCHEMA;
  case SQLCOM_CREATE_TRIGGER:
    return PKG_BARRIER_CREATE_TRIGGER;
  case SQLCOM_DROP_TRIGGER:
    return PKG_BARRIER_DROP_TRIGGER;
  default:
    return PKG_BARRIER_OTHER;
  }
}

// On the session's memory, with a terminator. Null without memory.
inline const char *terminated(THD *thd, pkg_text name)
{
  return thd->strmake(name.data, name.length);
}

// For a statement that has not been through the gate. It is skipped if it writes, and only to
// tables that the replica has not made.
inline pkg_barrier_ticket judge(THD *thd, pkg_text channel)
{
  size_t written= 0, unmade= 0;
  for (const auto *table= thd->lex->query_tables; table; table= table->next_global)
  {
    const pkg_table_name name{text(table->db), text(table->table_name)};
    const bool is_written= table->mdl_request.is_write_lock_request();
    if (!rust->admits_write(session_of(thd), channel, name))
      return PKG_TICKET_REFUSED;
    written+= is_written;
    unmade+= is_written && rust->skips_writes(channel, name);
  }
  return written && written == unmade ? PKG_TICKET_SKIP : PKG_NO_TICKET;
}

// `pieces` has room for one more than twice the tokens.
template <typename Token, typename Convert>
void cut(pkg_text query, const Token *tokens, size_t count, pkg_text *pieces, Convert in_utf8,
         pkg_barrier_statement &facts)
{
  size_t done= 0;
  const auto take= [&](size_t end)
  {
    end= std::max(end, done);
    pieces[facts.piece_count++]= in_utf8(query.data + done, end - done);
    done= end;
  };
  for (size_t i= 0; i < count; i++)
  {
    take(tokens[i].start);
    take(tokens[i].end);
  }
  take(query.length);
  facts.pieces= pieces;
}

// Gives the event the settings under which `instead` was written.
template <typename Event> void prepare_for(Event *event, const pkg_barrier_sql &instead)
{
  constexpr unsigned UTF8MB4_GENERAL_CI= 45;
  event->sql_mode= instead.sql_mode;
  event->sql_mode_inited= true;
  int2store(reinterpret_cast<unsigned char *>(event->charset), UTF8MB4_GENERAL_CI);
}

// Until the receiver has written the next event.
inline void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

// Other threads may read it at any moment, so it always ends with a zero.
inline const char *lasting_copy(pkg_text state)
{
  thread_local char shown[128];
  const size_t length= std::min(state.length, sizeof shown - 1);
  *std::copy_n(state.data, length, shown)= 0;
  return shown;
}

} // namespace pkg::barrier
