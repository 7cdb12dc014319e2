// Parses a replicated statement as the applier will, and does not run it.
#pragma once

#include "mariadb/server/definitions.h"
#include "mariadb/server/hooks.h"
#include "mariadb/server/parser.h"

#include <optional>

#include <log_event.h>
#include <rpl_mi.h>
#include <rpl_rli.h>

#include "common/barrier.h"

namespace pkg::barrier
{

// Null for a replayed BINLOG statement, and for Galera.
inline Master_info *channel_of(const THD *thd)
{
  return thd->slave_thread && thd->rgi_slave ? thd->rgi_slave->rli->mi : nullptr;
}

inline uint64_t fingerprint(const Query_log_event *event)
{
  return fingerprint({event->db, event->db_len}, {event->query, event->q_len}, event->when,
                     event->log_pos);
}

// While it lives, the session has the event's settings, and memory of its own.
class Parsed_event
{
public:
  Parsed_event(THD *thd, const Query_log_event *event);
  ~Parsed_event();

  // Null if the channel's filters leave it out, or if the applier could not parse it either.
  const LEX *lex() const { return m_is_applied ? m_thd->lex : nullptr; }

  // False for anything but DDL on tables, schemas and triggers. The session has a fatal error if
  // memory ran out.
  bool describe(pkg_barrier_statement &facts) const;

private:
  THD *const m_thd;
  const Query_log_event *const m_event;
  const sql_mode_t m_mode;
  const ulong m_server;
  const my_thread_id m_thread;
  CHARSET_INFO *const m_client, *const m_connection;
  MEM_ROOT m_memory;
  Query_arena m_arena, m_outer_arena;
  std::optional<Substitute> m_statement;
  bool m_is_applied= false;
};

} // namespace pkg::barrier
