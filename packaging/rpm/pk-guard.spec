# `cargo xtask package` fills this in, and names the tree of files in %%{_sourcedir}.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w4.gzdio

Name: @PACKAGE@
Version: @VERSION@
Release: 1
Summary: Primary key guard and replica accelerator plugin
License: GPL-2.0-only
AutoReqProv: no
Suggests: @BUILDER@
# Up to 0.3 one package did it all. dnf replaces it by both only if both say so.
Obsoletes: @PACKAGE@ < 0.4

%description
pk_guard reports or refuses DDL that leaves a table without a primary key, and
lets a replica apply row events to keyless tables as quickly as to keyed ones.
Its command pk-guard-fix gives existing tables a key while they are in use.
The plugin comes from a bundle, or is built with @BUILDER@.

%package builder
Summary: Keeps the pk_guard plugin built through updates of the server
Requires: @PACKAGE@ >= @VERSION@, gcc-c++, rpm-build, dnf-plugins-core@RPM_HEADERS@
Obsoletes: @PACKAGE@ < 0.4

%description builder
A build of pk_guard fits one version of the server. This package brings the
compiler and the tools with which the plugin is built for the installed server,
and again at each update.

%install
cp -a %{_sourcedir}/. %{buildroot}

# This runs when either package is installed, and before the old server's scripts restart it.
%triggerin -- @RPM_SERVERS@
trap : HUP INT
/usr/bin/pk-guard-build after-update < /dev/null || :

# This comes after all packages: by then the compiler is there, and a failure is the last to be read.
%posttrans builder
trap : HUP INT
/usr/bin/pk-guard-build after-update < /dev/null || :

%postun
if [ "$1" = 0 ]; then
  for marker in /usr/lib*/mariadb/plugin/pk_guard/*/from-package /usr/lib*/mysql/plugin/pk_guard/*/from-package; do
    [ -e "$marker" ] || continue
    builds=${marker%%/*/*}
    rm -rf "${marker%%/*}" "$builds.so"
    rmdir --ignore-fail-on-non-empty "$builds"
  done
fi
exit 0

%files
%config(noreplace) /etc/my.cnf.d/pk_guard.cnf
%dir /etc/pk_guard
%config(noreplace) /etc/pk_guard/updates.conf
/usr/bin/pk-guard-build
/usr/bin/pk-guard-check
/usr/bin/pk-guard-fix
/usr/lib/pk_guard
/usr/share/doc/@PACKAGE@
/usr/share/pk_guard

%files builder
