#include "mariadb/barrier/lookahead.h"

#include <slave.h>

#include "mariadb/server/relay_log.h"

namespace pkg::barrier
{
namespace
{

// A group can go on in the next file.
class Reader
{
public:
  explicit Reader(Relay_log_info *rli) : m_rli(rli)
  {
    strmake_buf(m_name.log_file_name, rli->event_relay_log_name);
    m_is_open= m_file.open(m_name.log_file_name, rli->future_event_relay_log_pos,
                           rli->relay_log.description_event_for_exec);
  }

  // Null on error, or if the channel is stopping.
  std::unique_ptr<Log_event> next(THD *thd)
  {
    while (m_is_open && !pkg_barrier_is_stopping(session_of(thd)))
    {
      const bool was_active= is_active();
      if (std::unique_ptr<Log_event> event= m_file.next())
        return event;
      if (was_active)
        wait_for_receiver();
      else
        m_is_open= !m_file.has_failed() && turn_to_next_file();
    }
    return nullptr;
  }

private:
  bool is_active()
  {
    mysql_mutex_lock(m_rli->relay_log.get_log_lock());
    const bool is_active= m_rli->relay_log.is_active(m_name.log_file_name);
    mysql_mutex_unlock(m_rli->relay_log.get_log_lock());
    return is_active;
  }

  // As the SQL thread does: the receiver may be waiting for it to free some space.
  void wait_for_receiver()
  {
    mysql_mutex_lock(&m_rli->log_space_lock);
    m_rli->ignore_log_space_limit= true;
    mysql_cond_broadcast(&m_rli->log_space_cond);
    mysql_mutex_unlock(&m_rli->log_space_lock);
    pause();
  }

  bool turn_to_next_file()
  {
    char name[FN_REFLEN];
    strmake_buf(name, m_name.log_file_name);
    return !m_rli->relay_log.find_log_pos(&m_name, name, true) &&
           !m_rli->relay_log.find_next_log(&m_name, true) &&
           m_file.open(m_name.log_file_name, BIN_LOG_HEADER_SIZE);
  }

  Relay_log_info *const m_rli;
  LOG_INFO m_name;
  Relay_log_file m_file;
  bool m_is_open;
};

} // namespace

Lookahead first_statement(THD *thd)
{
  Reader reader(thd->rgi_slave->rli);
  while (std::unique_ptr<Log_event> event= reader.next(thd))
  {
    const Log_event_type type= event->get_type_code();
    if (LOG_EVENT_IS_QUERY(type))
      return {std::unique_ptr<Query_log_event>(static_cast<Query_log_event *>(event.release())),
              false};
    if (Log_event::is_group_event(type) &&
        (type == GTID_EVENT || !Log_event::is_part_of_group(type)))
      return {nullptr, false};
  }
  return {nullptr, true};
}

} // namespace pkg::barrier
