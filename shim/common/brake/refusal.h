// How a write that the brake has refused ends. One file of each vendor includes it.
#pragma once

namespace pkg::brake
{

inline pkg_write_judge judge;
inline unsigned refusal_code;
inline std::atomic<const handlerton *> hooked_innodb;

// After a refusal, the server would add an error that blames the binary log, and make it fatal.
inline void print_error(handler *file, int error, myf flags)
{
  if (error != HA_ERR_RBR_LOGGING_FAILED || error_code(current_thd) != refusal_code)
    hooks::print_error.pass(BRAKE, file, error, flags);
}

// `innodb` is the handler that will be asked to print the error, if it is InnoDB's.
inline int refuse(THD *thd, handler *innodb)
{
  // A trigger or a function is rolled back only with its caller, so its handlers must not go on.
  if (thd->in_sub_stmt)
    thd->is_fatal_sub_stmt_error= true;
  if (innodb)
  {
    hooked_innodb= innodb->ht;
    hooks::print_error.subscribe(BRAKE, print_error, innodb);
  }
  return HA_ERR_RBR_LOGGING_FAILED;
}

// Each vendor's logging.cc has this.
bool hook_logging();

} // namespace pkg::brake

bool pkg_brake_install(pkg_write_judge callback, unsigned error_code)
{
  pkg::brake::judge= callback;
  pkg::brake::refusal_code= error_code;
  pkg::open_part(pkg::BRAKE);
  return pkg::brake::hook_logging();
}

// It must not walk over the engines: MySQL holds their lock while it applies a persisted setting.
void pkg_brake_remove()
{
  pkg::Chain::close(pkg::BRAKE);
  pkg::Chain::leave_engine(pkg::BRAKE, pkg::brake::hooked_innodb);
}
