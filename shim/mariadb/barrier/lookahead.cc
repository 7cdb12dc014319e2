#include "mariadb/barrier/lookahead.h"

#include <slave.h>

namespace pkg::barrier
{
namespace
{

// A second reader of the relay log. A group can go on in the next file.
class Reader
{
public:
  explicit Reader(Relay_log_info *rli)
      : m_rli(rli), m_format(rli->relay_log.description_event_for_exec),
        m_offset(rli->future_event_relay_log_pos)
  {
    strmake_buf(m_file.log_file_name, rli->event_relay_log_name);
  }

  // Null on error, or if the channel is stopping.
  std::unique_ptr<Log_event> next(THD *thd)
  {
    while (!pkg_barrier_is_stopping(session_of(thd)))
    {
      const bool was_active= is_active();
      int error= 0;
      if (std::unique_ptr<Log_event> event= read(error))
      {
        if (!follow_format(event))
          return event;
      }
      else if (was_active)
        wait_for_receiver();
      else if (error || !turn_to_next_file())
        break;
    }
    return nullptr;
  }

private:
  bool is_active()
  {
    mysql_mutex_lock(m_rli->relay_log.get_log_lock());
    const bool is_active= m_rli->relay_log.is_active(m_file.log_file_name);
    mysql_mutex_unlock(m_rli->relay_log.get_log_lock());
    return is_active;
  }

  std::unique_ptr<Log_event> read(int &error)
  {
    IO_CACHE cache;
    const char *message;
    const File file= open_binlog(&cache, m_file.log_file_name, &message);
    if ((error= file < 0))
      return nullptr;
    my_b_seek(&cache, m_offset);
    Log_event *event=
        compat::read_event<Log_event>(&cache, &error, m_format, opt_slave_sql_verify_checksum);
    if (event)
      m_offset= my_b_tell(&cache);
    end_io_cache(&cache);
    mysql_file_close(file, MYF(0));
    return std::unique_ptr<Log_event>(event);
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
    strmake_buf(name, m_file.log_file_name);
    m_own_format.reset(m_format= new Format_description_log_event(BINLOG_VERSION));
    m_offset= BIN_LOG_HEADER_SIZE;
    return m_format && !m_rli->relay_log.find_log_pos(&m_file, name, true) &&
           !m_rli->relay_log.find_next_log(&m_file, true);
  }

  // Whether the event only told how to read those after it.
  bool follow_format(std::unique_ptr<Log_event> &event)
  {
    if (event->get_type_code() == START_ENCRYPTION_EVENT && m_own_format)
      return !m_format->start_decryption(static_cast<Start_encryption_log_event *>(event.get()));
    if (event->get_type_code() != FORMAT_DESCRIPTION_EVENT)
      return false;
    auto *format= static_cast<Format_description_log_event *>(event.release());
    format->copy_crypto_data(m_format);
    m_own_format.reset(m_format= format);
    return true;
  }

  Relay_log_info *const m_rli;
  Format_description_log_event *m_format;
  std::unique_ptr<Format_description_log_event> m_own_format;
  LOG_INFO m_file;
  my_off_t m_offset;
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
