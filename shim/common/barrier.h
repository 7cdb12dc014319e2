// What both vendors' hooks for the barrier share. Include it after the server's headers.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string_view>
#include <thread>

namespace pkg::barrier
{

// Set at the first install, and valid for good.
extern const pkg_barrier_callbacks *rust;

bool hook_gate();
void unhook_gate();
bool hook_applier();
void unhook_applier();

// It is part of the C++ library's ABI, and so the same after a restart.
inline uint64_t hash(pkg_text bytes)
{
  return std::hash<std::string_view>()({bytes.data, bytes.length});
}

// The gate and the applier each have their own copy of an event.
inline uint64_t fingerprint(pkg_text schema, pkg_text query, uint64_t time, uint64_t offset)
{
  return ((hash(schema) * 31 + hash(query)) * 31 + time) * 31 + offset;
}

// Until the receiver has written the next event.
inline void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

// Other threads may read it at any moment, so it always ends with a zero.
inline const char *lasting_copy(pkg_text state)
{
  thread_local char shown[128];
  const size_t length= std::min(state.length, sizeof shown - 1);
  *std::copy_n(state.data, length, shown)= 0;
  return shown;
}

} // namespace pkg::barrier
