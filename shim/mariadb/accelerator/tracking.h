#pragma once

#include "mariadb/server/engines.h"
#include "mariadb/server/hooks.h"
#include "mariadb/server/session.h"

#include "common/accelerator/tracking.h"
