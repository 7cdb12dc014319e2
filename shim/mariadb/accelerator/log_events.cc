// The events of a relay log, as Rust reads them.
#include "mariadb/server/relay_log.h"
#include "mariadb/server/session.h"

struct pkg_log_file
{
  pkg::Relay_log_file reader;
  pkg::Relay_log_file::Event event;

  Log_event *next() { return (event= reader.next()).get(); }
};

#include "common/accelerator/log_events.h"

// A compressed event has been unpacked by now.
pkg_logged_event pkg::described(Log_event *event)
{
  const Log_event_type type= event->get_type_code();
  const auto rows= [event](pkg_logged_kind kind)
  { return described(static_cast<const Rows_log_event *>(event), kind); };
  if (LOG_EVENT_IS_WRITE_ROW(type))
    return rows(PKG_LOGGED_INSERTS);
  if (LOG_EVENT_IS_UPDATE_ROW(type))
    return rows(PKG_LOGGED_UPDATES);
  if (LOG_EVENT_IS_DELETE_ROW(type))
    return rows(PKG_LOGGED_DELETES);
  if (type == TABLE_MAP_EVENT)
    return described(static_cast<const Table_map_log_event *>(event));
  return described(type == XID_EVENT             ? PKG_LOGGED_COMMIT
                   : type == ANNOTATE_ROWS_EVENT ? PKG_LOGGED_PREAMBLE
                                                 : PKG_LOGGED_OTHER);
}
