# MariaDB's build looks for this file in each directory under plugin/.
include(${CMAKE_CURRENT_LIST_DIR}/cmake/pk_guard.cmake)
