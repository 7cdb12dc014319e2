// What the process list shows.
#pragma once

namespace pkg
{

constexpr char INDEXING[]= "pk_guard: indexing a keyless table";
constexpr char AWAITING_INDEX[]= "pk_guard: waiting for a build thread";

// By pkg_duty.
constexpr const char *DUTIES[]= {INDEXING, "pk_guard: looking ahead in the relay log",
                                 "pk_guard: reading pages ahead"};

} // namespace pkg
