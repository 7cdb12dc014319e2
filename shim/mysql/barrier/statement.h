// Parses a replicated statement as the applier will, and does not run it.
#pragma once

#include "mysql/server/definitions.h"
#include "mysql/server/hooks.h"
#include "mysql/server/parser.h"

#include <optional>

#include <sql/log_event.h>
#include <sql/rpl_rli.h>

#include "common/barrier.h"

namespace pkg::barrier
{

// Null for a replayed BINLOG statement.
inline const char *channel_of(const THD *thd)
{
  return thd->slave_thread && thd->rli_slave ? thd->rli_slave->get_channel() : nullptr;
}

inline uint64_t fingerprint(const Query_log_event *event)
{
  return fingerprint({event->db, event->db_len}, {event->query, event->q_len},
                     event->common_header->when.tv_sec, event->common_header->log_pos);
}

// While it lives, the session has the event's settings, and memory of its own.
class Parsed_event
{
public:
  Parsed_event(THD *thd, const Query_log_event *event);
  ~Parsed_event();
  Parsed_event(const Parsed_event &)= delete;

  // Null if the channel's filters leave it out, or if the applier could not parse it either.
  const LEX *lex() const { return m_is_applied ? m_thd->lex : nullptr; }

  // False for anything but DDL on tables, schemas and triggers. The session has a fatal error if
  // memory ran out.
  bool describe(pkg_barrier_statement &facts) const;

  // The facts stay valid. A checkpoint of the coordinator resets whichever statement is current.
  void end_parsing() { m_statement.reset(); }

private:
  THD *const m_thd;
  const Query_log_event *const m_event;
  const sql_mode_t m_mode;
  const uint32 m_server;
  const my_thread_id m_thread;
  const CHARSET_INFO *const m_client, *const m_connection;
  MEM_ROOT m_memory{PSI_NOT_INSTRUMENTED, 8192};
  Query_arena m_arena{&m_memory, Query_arena::STMT_REGULAR_EXECUTION}, m_outer_arena;
  std::optional<Substitute> m_statement;
  bool m_is_applied= false;
};

} // namespace pkg::barrier
