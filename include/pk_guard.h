/*
  The only contract between the C++ shim and Rust. It is plain C and names no server type.

  Rust calls the functions declared here. The shim calls Rust only through the tables of callbacks
  that it is handed when a hook is installed. Nothing unwinds in either direction.
*/
#ifndef PK_GUARD_H
#define PK_GUARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C"
{
#endif

#include "pk_guard/server.h"
#include "pk_guard/definition.h"
#include "pk_guard/guard.h"
#include "pk_guard/key.h"
#include "pk_guard/table.h"

#include "pk_guard/accelerator.h"
#include "pk_guard/background.h"
#include "pk_guard/inventory.h"
#include "pk_guard/lookahead.h"

#include "pk_guard/barrier.h"
#include "pk_guard/brake.h"

#include "pk_guard/loader.h"

#ifdef __cplusplus
}
#endif

#endif
