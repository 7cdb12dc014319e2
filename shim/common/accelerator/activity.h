// What the process list shows.
#pragma once

namespace pkg
{

constexpr char INDEXING[]= "pk_guard: indexing a keyless table";
constexpr char AWAITING_INDEX[]= "pk_guard: waiting for a build thread";

} // namespace pkg
