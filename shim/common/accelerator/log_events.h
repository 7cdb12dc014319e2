// The events of a relay log, as Rust reads them. Each vendor's log_events.cc includes it, after its
// pkg_log_file.
#pragma once

namespace pkg
{

inline pkg_bytes bytes_of(const MY_BITMAP &columns)
{
  return {reinterpret_cast<const uint8_t *>(columns.bitmap), (columns.n_bits + 7) / 8};
}

inline pkg_logged_event described(pkg_logged_kind kind)
{
  pkg_logged_event logged{};
  logged.kind= kind;
  return logged;
}

inline pkg_logged_event described(const Table_map_log_event *event)
{
  pkg_logged_event logged= described(PKG_LOGGED_MAPPING);
  logged.table_id= event->get_table_id();
  logged.name= {{event->get_db_name(), event->m_dblen}, {event->get_table_name(), event->m_tbllen}};
  return logged;
}

inline pkg_logged_event described(const Rows_log_event *event, pkg_logged_kind kind)
{
  pkg_logged_event logged= described(kind);
  logged.table_id= event->m_table_id;
  logged.columns= uint32_t(event->m_width);
  logged.first_columns= bytes_of(event->m_cols);
  if (kind == PKG_LOGGED_UPDATES || kind == PKG_LOGGED_PARTIAL_UPDATES)
    logged.second_columns= bytes_of(event->m_cols_ai);
  logged.images= {event->m_rows_buf, size_t(event->m_rows_end - event->m_rows_buf)};
  return logged;
}

// Each vendor's log_events.cc has this.
pkg_logged_event described(Log_event *event);

} // namespace pkg

pkg_log_file *pkg_log_file_open(pkg_log_place place)
try
{
  const pkg::Silence silence(current_thd, true);
  const std::string name(place.file.data, place.file.length);
  auto file= std::make_unique<pkg_log_file>();
  return file->reader.open(name.c_str(), place.offset) ? file.release() : nullptr;
}
catch (const std::bad_alloc &)
{
  return nullptr;
}

pkg_logged_event pkg_log_file_next(pkg_log_file *file)
try
{
  const pkg::Silence silence(current_thd, true);
  Log_event *event= file->next();
  pkg_logged_event logged= event ? pkg::described(event)
                                 : pkg::described(file->reader.has_failed() ? PKG_LOGGED_UNREADABLE
                                                                            : PKG_LOGGED_NOTHING);
  logged.offset= file->reader.event_offset();
  return logged;
}
catch (const std::bad_alloc &)
{
  return pkg::described(PKG_LOGGED_UNREADABLE);
}

void pkg_log_file_close(pkg_log_file *file) { delete file; }
