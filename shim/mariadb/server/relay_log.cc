#include "mariadb/server/relay_log.h"

#include <slave.h>

namespace pkg
{

// Not by open_binlog, which would write to the error log if the file has just been purged.
bool Relay_log_file::open(const char *name, my_off_t offset, Format_description_log_event *format)
{
  close();
  const File file= my_open(name, O_RDONLY, MYF(0));
  if (file < 0)
    return false;
  if (init_io_cache(&m_cache, file, 8 * IO_SIZE, READ_CACHE, format ? offset : BIN_LOG_HEADER_SIZE,
                    false, MYF(MY_DONT_CHECK_FILESIZE)))
    return my_close(file, MYF(0)), false;
  m_file= file;
  if ((m_format= format))
    return true;
  m_own_format.reset(m_format= new Format_description_log_event(BINLOG_VERSION));
  if (!m_format)
    return false;
  // As read_relay_log_description_event does.
  while (my_b_tell(&m_cache) < offset)
  {
    Event event= read();
    if (!event)
      return false;
    if (!follow_format(event) && event->get_type_code() != ROTATE_EVENT)
      break;
  }
  return seek(offset);
}

// The cache would take the file's present size for its last, and the receiver may still be writing.
bool Relay_log_file::seek(my_off_t offset)
{
  const bool has_failed= reinit_io_cache(&m_cache, READ_CACHE, offset, false, true);
  m_cache.end_of_file= ~my_off_t(0);
  return !has_failed;
}

void Relay_log_file::close()
{
  if (m_file < 0)
    return;
  end_io_cache(&m_cache);
  my_close(std::exchange(m_file, -1), MYF(0));
}

Relay_log_file::Event Relay_log_file::next()
{
  Event event;
  while ((event= read()) && follow_format(event))
    ;
  return event;
}

Relay_log_file::Event Relay_log_file::read()
{
  m_event_offset= my_b_tell(&m_cache);
  is_reading= true;
  Event event(
      compat::read_event<Log_event>(&m_cache, &m_error, m_format, opt_slave_sql_verify_checksum));
  is_reading= false;
  if (!event)
    seek(m_event_offset);
  return event;
}

// Whether the event only told how to read those after it.
bool Relay_log_file::follow_format(Event &event)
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

} // namespace pkg
