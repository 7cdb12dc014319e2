/*
  Telling which server this is. Apart from the last two, these functions are safe in any process:
  they touch none of the server's structures.
*/
#pragma once

/* The version string of the server whose headers the shim was compiled with. */
pkg_text pkg_built_for(void);

typedef struct pkg_running_server
{
  /* What the binary is, whatever --version makes it report. Empty if the process is no server. */
  char version[128];
  /* If not, the server will not read our declarations, and pkg_log must not be called. */
  bool same_vendor;
} pkg_running_server;

pkg_running_server pkg_identify_server(void);

/* Fails the INSTALL statement that is running, if there is one, with this message. */
void pkg_fail_install(pkg_text message);

bool pkg_is_starting(void);

/* The SQL that each channel's applier runs as it starts. It may be set only while the server
 * starts. */
pkg_text pkg_applier_prologue(void);
bool pkg_set_applier_prologue(pkg_text sql);

/* The name of a structure that the server lays out differently from the shim, or empty text. */
pkg_text pkg_foreign_layout(void);

/* Constructs the shim's static objects, which the build keeps the dynamic loader from doing. */
void pkg_construct_statics(void);
