// What Rust asks of the server, where both vendors answer alike. Each vendor's session.cc includes
// it.
#pragma once

const int pkg_daemon_interface_version= MYSQL_DAEMON_INTERFACE_VERSION;

void pkg_unlock_variables() { mysql_mutex_unlock(&LOCK_global_system_variables); }

void pkg_lock_variables() { mysql_mutex_lock(&LOCK_global_system_variables); }

bool pkg_guard_names_ignore_case() { return lower_case_table_names; }

pkg_text pkg_guard_keep(pkg_session *session, pkg_text text)
{
  const char *copy= text.length ? pkg::thd_of(session)->strmake(text.data, text.length) : nullptr;
  return copy ? pkg_text{copy, text.length} : pkg_text{"", 0};
}
