// A second reader of one file of a relay log. It needs nothing of the channel, and may outlive it.
#pragma once

#include "mysql/server/core.h"

#include <memory>

#include <sql/binlog_reader.h>
#include <sql/mysqld.h>

namespace pkg
{

class Relay_log_file
{
public:
  using Event= std::unique_ptr<Log_event>;

  explicit Relay_log_file(uint largest_event= UINT_MAX)
      : m_reader(opt_replica_sql_verify_checksum, largest_event)
  {
  }

  // False on error.
  bool open(const char *name, my_off_t offset)
  {
    m_reader.close();
    m_reader.m_error.set_type(Binlog_read_error::SUCCESS);
    return !m_reader.open(name, offset) && m_reader.position() == offset;
  }

  // Null at the end of what has been written, and then it can be asked again.
  Event next()
  {
    m_event_offset= offset();
    Event event(m_reader.read_event_object());
    if (!event)
      m_reader.seek(m_event_offset);
    return event;
  }

  // Whether that null stood for an event that could not be read, or not yet.
  bool has_failed() const { return m_reader.get_error_type() != Binlog_read_error::READ_EOF; }
  // Of the event that `next` gave, and of the one after it.
  my_off_t event_offset() const { return m_event_offset; }
  my_off_t offset() const { return m_reader.position(); }

  const auto &format() const { return m_reader.m_fde; }

private:
  // Early releases of 8.0 declare none of its methods const.
  mutable Relaylog_file_reader m_reader;
  my_off_t m_event_offset= 0;
};

} // namespace pkg
