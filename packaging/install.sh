#!/bin/sh
# Installs the build that came with this tarball. For any other server, run pk-guard-build instead.
set -eu

if [ $# -ne 1 ] || [ ! -d "$1" ]; then
  echo "Usage: $0 PLUGIN_DIR   (the directory that SELECT @@plugin_dir names)" >&2
  exit 2
fi
here=$(dirname "$0")
umask 022
if [ -e "$1/pk_guard.so" ]; then
  echo "Since 0.2.0, pk_guard_mode defaults to WARN. If you relied on ENFORCE, see $here/CHANGELOG.md."
fi
for library in "$1/pk_guard/@SERVER_VERSION@/pk_guard.so" "$1/pk_guard.so"; do
  # Overwriting a library in place would crash a server that has it loaded.
  install -D -m 644 "$here/pk_guard.so" "$library.new"
  mv -f "$library.new" "$library"
done
"$here/pk-guard-build" adopt -- "$1"
echo "Installed pk_guard for @SERVER_VERSION@. To load it, run @INSTALL@,"
echo "or add $here/pk_guard.cnf to the server's option files and restart."
if [ -e "$here/install.sql" ]; then
  echo "To add the tables for monitoring too, see $here/install.sql."
fi
