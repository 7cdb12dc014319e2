#!/bin/sh
# Usage: unpacked.sh ROOT PROGRAM ARGUMENT...
# Runs a program of the Debian release that is unpacked at ROOT, with that release's libraries.
set -eu
root=$1 program=$2
shift 2
libraries=$root/usr/lib/$(uname -m)-linux-gnu
export MARIADB_PLUGIN_DIR="$libraries/libmariadb3/plugin"

path() (
  IFS=:
  echo "$*"
)

case $program in
  ruby)
    RUBYLIB=$(path "$root/usr/lib/ruby/vendor_ruby" "$libraries"/ruby/vendor_ruby/3.* \
      "$root"/usr/lib/ruby/3.* "$libraries"/ruby/3.*)
    GEM_PATH=$(path "$root"/usr/share/rubygems-integration/* "$root"/usr/lib/ruby/gems/*)
    export RUBYLIB GEM_PATH
    set -- "$root/usr/bin/ruby" "$@"
    ;;
  php)
    set -- "$root/usr/bin/php.default" -n -d display_errors=stderr -d include_path="$root/usr/share/php" \
      -d extension_dir="$(path "$root"/usr/lib/php/2*)" -d extension=mysqlnd -d extension=pdo \
      -d extension=pdo_mysql -d extension=mbstring -d extension=ctype "$@"
    ;;
  *) set -- "$root/usr/bin/$program" "$@" ;;
esac

# Before Debian 13, the C library lies outside usr.
core=$root/lib/${libraries##*/}
[ -d "$core" ] || core=$libraries
exec "$core"/ld-linux-*.so.? --library-path "$libraries:$core" "$@"
