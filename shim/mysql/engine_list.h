// The storage engines that are loaded.
#pragma once

#include "mysql/server.h"

#include <mutex_lock.h>
#include <sql/sql_plugin.h>
#include <sql/sql_plugin_ref.h>

namespace pkg
{

inline size_t class_in_engine(handler *file) { return file->get_partition_handler() != nullptr; }

// None is unloaded meanwhile. One that is being uninstalled serves its open tables until they
// close.
inline void for_each_engine(void action(handlerton *))
{
  const auto visit= [](THD *, plugin_ref plugin, void *action)
  {
    // The server's walk takes no reference. An engine leaves these states under this lock, before
    // anything of it is freed.
    MUTEX_LOCK(lock, &LOCK_plugin);
    handlerton *engine= plugin_data<handlerton *>(plugin);
    if (engine && (plugin_state(plugin) & (PLUGIN_IS_READY | PLUGIN_IS_DELETED)))
      reinterpret_cast<void (*)(handlerton *)>(action)(engine);
    return false;
  };
  plugin_foreach_with_mask(nullptr, +visit, MYSQL_STORAGE_ENGINE_PLUGIN,
                           PLUGIN_IS_READY | PLUGIN_IS_DELETED, reinterpret_cast<void *>(action));
}

} // namespace pkg
