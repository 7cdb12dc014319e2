# Builds pk_guard as plugin/pk_guard of a MariaDB source tree: `make pk_guard`.
# Cargo builds the Rust half, and the recipe in builder/ does the rest, against
# the headers of that tree and of its build directory.

if(NOT COMMAND MYSQL_ADD_PLUGIN)
  message(FATAL_ERROR "Put this directory into a MariaDB source tree as plugin/pk_guard, "
                      "or build it on its own with `cargo xtask build`.")
endif()

set(PLUGIN_PK_GUARD DYNAMIC CACHE STRING "How to build pk_guard. Options are: NO DYNAMIC YES AUTO.")
if(PLUGIN_PK_GUARD STREQUAL "NO" OR WITHOUT_SERVER OR WITHOUT_DYNAMIC_PLUGINS)
  return()
endif()

find_program(CARGO_EXECUTABLE cargo HINTS $ENV{HOME}/.cargo/bin)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
unset(obstacle)
if(PLUGIN_PK_GUARD STREQUAL "STATIC")
  message(FATAL_ERROR "pk_guard cannot be linked statically: use -DPLUGIN_PK_GUARD=DYNAMIC.")
elseif(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(obstacle "it needs Linux")
elseif(NOT CARGO_EXECUTABLE)
  set(obstacle "cargo was not found")
elseif(NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}" MATCHES "-DDBUG_OFF")
  set(obstacle "a debug server lays out its structures differently")
endif()
if(obstacle)
  # With -DPLUGIN_PK_GUARD=YES, the server's build stops at the missing target.
  message(WARNING "pk_guard is not built: ${obstacle}.")
  return()
endif()

# The server's headers may include those of the libraries that it was configured with.
set(libraries ${PCRE_INCLUDE_DIRS} ${SSL_INCLUDE_DIRS} ${ZLIB_INCLUDE_DIRS})
set(flags "${SSL_DEFINES}")
foreach(directory ${libraries})
  list(APPEND flags "-isystem${directory}")
endforeach()
# Naming it would put it ahead of the C++ library's own wrappers.
list(REMOVE_ITEM flags -isystem/usr/include)
string(REPLACE ";" " " flags "${flags}")

# mysql-test-run looks for it here.
set(library ${CMAKE_CURRENT_BINARY_DIR}/pk_guard.so)
set(cargo_target ${CMAKE_CURRENT_BINARY_DIR}/target)
add_custom_target(pk_guard ALL
  COMMAND ${CARGO_EXECUTABLE} rustc --release --locked --package pk_guard --lib --crate-type staticlib
          --target-dir ${cargo_target}
  COMMAND ${CMAKE_COMMAND} -E env "CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1}" "CXXFLAGS=${flags}"
          ${CARGO_EXECUTABLE} run --locked --package pk-guard-build --target-dir ${cargo_target} --
          compile ${CMAKE_CURRENT_SOURCE_DIR} ${cargo_target}/release/libpk_guard.a
          ${CMAKE_SOURCE_DIR} ${CMAKE_BINARY_DIR}/include ${library}
  BYPRODUCTS ${library}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)
add_dependencies(pk_guard GenError)
if(TARGET pcre2)
  # A bundled PCRE has no headers until it is built.
  add_dependencies(pk_guard pcre2)
endif()

install(FILES ${library} DESTINATION ${INSTALL_PLUGINDIR} COMPONENT Server)
INSTALL_MYSQL_TEST("${CMAKE_CURRENT_SOURCE_DIR}/mysql-test/" "plugin/pk_guard")
