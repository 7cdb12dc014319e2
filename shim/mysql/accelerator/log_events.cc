// The events of a relay log, as Rust reads them.
#include "mysql/server/relay_log.h"
#include "mysql/server/session.h"

#include <optional>

#if PKG_HAS_PAYLOAD_READER
#include <sql/binlog/decompressing_event_object_istream.h>
#endif

struct pkg_log_file
{
  // A larger event is not worth a second copy in memory.
  static constexpr uint LARGEST_EVENT= 64 << 20;

  pkg::Relay_log_file reader{LARGEST_EVENT};
  std::shared_ptr<Log_event> event;
#if PKG_HAS_PAYLOAD_READER
  // The rest of a compressed transaction.
  std::optional<binlog::Decompressing_event_object_istream> payload;

  Log_event *next()
  {
    if (payload && *payload >> event)
      return event.get();
    payload.reset();
    event= reader.next();
    if (!event || event->get_type_code() != mysql::binlog::event::TRANSACTION_PAYLOAD_EVENT)
      return event.get();
    payload.emplace(std::static_pointer_cast<const Transaction_payload_log_event>(event),
                    reader.format());
    // A damaged one is shown as it is.
    std::shared_ptr<Log_event> first;
    return (*payload >> first ? event= first : event).get();
  }
#else
  // A compressed transaction is shown as it is.
  Log_event *next() { return (event= reader.next()).get(); }
#endif
};

#include "common/accelerator/log_events.h"

pkg_logged_event pkg::described(Log_event *event)
{
  namespace kinds= mysql::binlog::event;
  const auto rows= [event](pkg_logged_kind kind)
  { return described(static_cast<const Rows_log_event *>(event), kind); };
  switch (event->get_type_code())
  {
  case kinds::WRITE_ROWS_EVENT:
    return rows(PKG_LOGGED_INSERTS);
  case kinds::UPDATE_ROWS_EVENT:
    return rows(PKG_LOGGED_UPDATES);
  case kinds::PARTIAL_UPDATE_ROWS_EVENT:
    return rows(PKG_LOGGED_PARTIAL_UPDATES);
  case kinds::DELETE_ROWS_EVENT:
    return rows(PKG_LOGGED_DELETES);
  case kinds::TABLE_MAP_EVENT:
    return described(static_cast<const Table_map_log_event *>(event));
  case kinds::XID_EVENT:
    return described(PKG_LOGGED_COMMIT);
  case kinds::ROWS_QUERY_LOG_EVENT:
    return described(PKG_LOGGED_PREAMBLE);
  case kinds::QUERY_EVENT:
  {
    const auto *query= static_cast<const Query_log_event *>(event);
    const bool is_begin= std::string_view(query->query, query->q_len) == "BEGIN";
    return described(is_begin ? PKG_LOGGED_PREAMBLE : PKG_LOGGED_OTHER);
  }
  default:
    return described(PKG_LOGGED_OTHER);
  }
}
