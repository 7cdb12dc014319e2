#include "mysql/barrier/lookahead.h"

#include "mysql/server/relay_log.h"

namespace pkg::barrier
{
namespace
{

namespace kinds= mysql::binlog::event;

// A group can go on in the next file.
class Reader
{
public:
  explicit Reader(Relay_log_info *rli)
      : m_log(rli->relay_log), m_offset(rli->get_future_event_relay_log_pos())
  {
    strmake(m_file.log_file_name, rli->get_event_relay_log_name(), FN_REFLEN - 1);
  }

  // Null on error, or if the channel is stopping.
  std::unique_ptr<Log_event> next(THD *thd)
  {
    while (!pkg_barrier_is_stopping(session_of(thd)))
    {
      if (is_at_end_of_active_file())
      {
        pause();
        continue;
      }
      if (!m_is_open && !(m_is_open= m_reader.open(m_file.log_file_name, m_offset)))
        break;
      std::unique_ptr<Log_event> event= m_reader.next();
      m_offset= m_reader.offset();
      if (event)
        return event;
      if (m_reader.has_failed() || !turn_to_next_file())
        break;
    }
    return nullptr;
  }

private:
  bool is_at_end_of_active_file()
  {
    m_log.lock_binlog_end_pos();
    const bool is_at_end=
        m_offset >= m_log.get_binlog_end_pos() && m_log.is_active(m_file.log_file_name);
    m_log.unlock_binlog_end_pos();
    return is_at_end;
  }

  bool turn_to_next_file()
  {
    const std::string name= m_file.log_file_name;
    m_is_open= false;
    m_offset= BIN_LOG_HEADER_SIZE;
    return !m_log.find_log_pos(&m_file, name.c_str(), true) && !m_log.find_next_log(&m_file, true);
  }

  MYSQL_BIN_LOG &m_log;
  Relay_log_file m_reader;
  bool m_is_open= false;
  Log_info m_file;
  my_off_t m_offset;
};

bool is_between_files(kinds::Log_event_type type)
{
  return type == kinds::ROTATE_EVENT || type == kinds::FORMAT_DESCRIPTION_EVENT ||
         type == kinds::PREVIOUS_GTIDS_LOG_EVENT || type == kinds::STOP_EVENT;
}

bool ends_with(std::string_view text, std::string_view end)
{
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

bool sets_context(kinds::Log_event_type type)
{
  return type == kinds::INTVAR_EVENT || type == kinds::RAND_EVENT || type == kinds::USER_VAR_EVENT;
}

} // namespace

// Within a transaction, the only DDL is the CREATE that the source writes for CREATE ... SELECT.
Lookahead first_statement(THD *thd)
{
  Reader reader(thd->rli_slave);
  bool is_in_transaction= false;
  while (std::unique_ptr<Log_event> event= reader.next(thd))
  {
    const kinds::Log_event_type type= event->get_type_code();
    if (is_between_files(type) || sets_context(type))
      continue;
    if (type != kinds::QUERY_EVENT)
      return {nullptr, false};
    std::unique_ptr<Query_log_event> query(static_cast<Query_log_event *>(event.release()));
    if (!is_in_transaction && (is_in_transaction= query->starts_group()))
      continue;
    if (is_in_transaction && !ends_with({query->query, query->q_len}, "START TRANSACTION"))
      query.reset();
    return {std::move(query), false};
  }
  return {nullptr, true};
}

} // namespace pkg::barrier
