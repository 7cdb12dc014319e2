#pragma once

#include "mysql/server/engines.h"
#include "mysql/server/hooks.h"
#include "mysql/server/session.h"

#include "common/accelerator/tracking.h"
