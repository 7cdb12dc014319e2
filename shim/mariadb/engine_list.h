// The storage engines that are loaded.
#pragma once

#include "mariadb/server.h"

#include <sql_plugin.h>

namespace pkg
{

inline size_t class_in_engine(handler *) { return 0; }

// None is unloaded meanwhile. One that is being uninstalled serves its open tables until they
// close.
inline void for_each_engine(void action(handlerton *))
{
  const auto visit= [](THD *, plugin_ref plugin, void *action) -> my_bool
  {
    reinterpret_cast<void (*)(handlerton *)>(action)(plugin_hton(plugin));
    return false;
  };
  plugin_foreach_with_mask(nullptr, visit, MYSQL_STORAGE_ENGINE_PLUGIN,
                           PLUGIN_IS_READY | PLUGIN_IS_DELETED, reinterpret_cast<void *>(action));
}

} // namespace pkg
