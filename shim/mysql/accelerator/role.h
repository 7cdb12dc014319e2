#pragma once

#include "mysql/server/core.h"

#include <optional>

namespace pkg
{

// It gives no answer while a command holds the channels, since that may be waiting for the caller.
std::optional<uint32_t> count_sources();

} // namespace pkg
