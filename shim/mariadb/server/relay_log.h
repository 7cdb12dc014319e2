// A second reader of one file of a relay log. It needs nothing of the channel, and may outlive it.
#pragma once

#include "mariadb/server/core.h"

#include <memory>

#include <log_event.h>

namespace pkg
{

class Relay_log_file
{
public:
  using Event= std::unique_ptr<Log_event>;

  Relay_log_file()= default;
  Relay_log_file(const Relay_log_file &)= delete;
  ~Relay_log_file() { close(); }

  // Without a format, it learns that from the file's first events. False on error.
  bool open(const char *name, my_off_t offset, Format_description_log_event *format= nullptr);

  // Null at the end of what has been written, and then it can be asked again.
  Event next();
  // Whether that null stood for an event that could not be read, or not yet.
  bool has_failed() const { return m_error; }
  // Of the event that `next` gave.
  my_off_t event_offset() const { return m_event_offset; }

  // The events that this thread is making now are not an applier's.
  static inline thread_local bool is_reading;

private:
  void close();
  bool seek(my_off_t offset);
  Event read();
  bool follow_format(Event &event);

  File m_file= -1;
  IO_CACHE m_cache;
  Format_description_log_event *m_format= nullptr;
  std::unique_ptr<Format_description_log_event> m_own_format;
  my_off_t m_event_offset= 0;
  int m_error= 0;
};

} // namespace pkg
