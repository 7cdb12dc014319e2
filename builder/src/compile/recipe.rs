//! The one recipe for the library. `cargo build`, `cargo xtask`, CMake and `pk-guard-build` all follow it.

use super::tree::Tree;
use super::units::{self, write_if_changed};
use super::weaken;
use crate::process::Run;
use crate::vendor::Vendor;
use anyhow::{Context, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const FLAGS: &[&str] = &[
    "-O2",
    "-fPIC",
    "-ffunction-sections",
    "-fdata-sections",
    "-Wall",
    "-Wextra",
    // The hooks read protected members of the server's classes.
    "-fno-access-control",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
    // Unique symbols would be shared between builds, and keep a refused library mapped.
    "-fno-gnu-unique",
    "-DMYSQL_SERVER",
    "-DNDEBUG",
];
const MARIADB_FLAGS: &[&str] = &["-DDBUG_OFF", "-DPFS_THREAD_PROVIDER_H"];
const MYSQL_FLAGS: &[&str] = &["-DRAPIDJSON_NO_SIZETYPEDEFINE", "-DMUTEX_EVENT"];
/// They follow the objects.
pub const LINK_FLAGS: &[&str] = &[
    "-Wl,--gc-sections,-z,defs,-z,relro,-z,now,-z,noexecstack",
    // Weak references alone do not make the linker keep a library.
    "-Wl,--no-as-needed",
    "-lstdc++",
    "-lpthread",
    "-ldl",
];
/// The private headers of these engines clash with those of the others.
const COMPILED_ALONE: [&str; 2] = ["aria.cc", "innodb.cc"];

pub struct Recipe {
    /// The C++ compiler's command, with any flags of the caller's.
    pub compiler: Vec<OsString>,
    /// The directory that holds shim/ and include/.
    pub sources: PathBuf,
    /// Where the objects are kept, so that the next build compiles only what has changed.
    pub work: PathBuf,
}

impl Recipe {
    /// The compiler is `$CXX $CXXFLAGS`. `PK_GUARD_DENY_WARNINGS` makes its warnings errors.
    pub fn new(sources: &Path, work: &Path) -> Self {
        let words =
            [env::var("CXX").unwrap_or("g++".into()), env::var("CXXFLAGS").unwrap_or_default()];
        let compiler = words.join(" ").split_whitespace().map(OsString::from).collect();
        Self { compiler, sources: sources.into(), work: work.into() }
    }

    /// So that nothing is fetched for a build that cannot succeed.
    pub fn check_tools(&self, vendor: Vendor) -> Result<()> {
        let otherwise = "or use --from-bundle with a bundle from another host";
        let version = self.compiler()?.arg("--version").read();
        version
            .with_context(|| format!("a build needs a C++ compiler. Install g++, {otherwise}"))?;
        if vendor == Vendor::MySql {
            let probe = ["-M", "-xc++", "-includeopenssl/ssl.h", "-includezlib.h", "/dev/null"];
            self.compiler()?.args(probe).read().with_context(|| {
                format!("MySQL's headers need those of OpenSSL and zlib. Install libssl-dev and zlib1g-dev, {otherwise}")
            })?;
        }
        Ok(())
    }

    fn compiler(&self) -> Result<Command> {
        let (program, flags) = self.compiler.split_first().context("CXX names no compiler")?;
        let mut compiler = Command::new(program);
        compiler.args(flags);
        Ok(compiler)
    }

    /// `rust_half` is the Rust code as a static library, which depends on the tree's vendor alone.
    pub fn build(&self, tree: &Tree, rust_half: &Path, library: &Path) -> Result<()> {
        fs::create_dir_all(&self.work)?;
        let mut compiler = self.compiler()?;
        compiler.args(self.flags(tree)?);
        let shim = self.join(&units::compile(&compiler, &self.write_units(tree.vendor)?)?)?;
        // Overwriting a library in place would crash a server that has it loaded.
        let draft = library.with_added_extension("new");
        self.link(tree.vendor, &shim, rust_half, &draft)?;
        Ok(fs::rename(draft, library)?)
    }

    /// What each unit is compiled with.
    pub fn flags(&self, tree: &Tree) -> Result<Vec<OsString>> {
        let common = FLAGS.iter().chain(tree.vendor.either(MARIADB_FLAGS, MYSQL_FLAGS));
        let mut flags: Vec<OsString> = common.map(OsString::from).collect();
        flags.push(tree.language().into());
        flags.extend(env::var_os("PK_GUARD_DENY_WARNINGS").map(|_| "-Werror".into()));
        for directory in ["include", "shim"] {
            flags.extend(["-I".into(), self.sources.join(directory).into()]);
        }
        for directory in tree.include_path(&self.work)? {
            flags.extend(["-isystem".into(), directory.into()]);
        }
        Ok(flags)
    }

    /// Makes one object whose server symbols are all weak. The library then opens in any server, and
    /// can say that it is the wrong one instead of failing on the first symbol that is missing.
    pub fn join(&self, objects: &[PathBuf]) -> Result<PathBuf> {
        let shim = self.work.join("shim.o");
        self.compiler()?.args(["-r", "-nostdlib"]).args(objects).arg("-o").arg(&shim).read()?;
        weaken::all_symbols(&shim)?;
        // Its static constructors may call the server too, so the loader runs them, after its checks.
        let defer_constructors = "--rename-section=.init_array=pkg_constructors";
        Command::new("objcopy").arg(defer_constructors).arg(&shim).read()?;
        Ok(shim)
    }

    /// The server's headers take far longer to compile than our code, so each folder is one unit.
    pub fn write_units(&self, vendor: Vendor) -> Result<Vec<PathBuf>> {
        let shim = self.sources.join("shim");
        let mut units = BTreeMap::<PathBuf, String>::new();
        for folder in [vendor.name(), "common"] {
            for entry in walkdir::WalkDir::new(shim.join(folder)).sort_by_file_name() {
                let source = entry?.into_path();
                if source.extension().is_none_or(|extension| extension != "cc") {
                    continue;
                }
                let is_alone = COMPILED_ALONE.iter().any(|name| source.ends_with(name));
                let name = source.ancestors().nth(usize::from(!is_alone)).and_then(Path::file_name);
                let unit = self.work.join(name.unwrap_or_default()).with_extension("cc");
                *units.entry(unit).or_default() +=
                    &format!("#include <{}>\n", source.strip_prefix(&shim)?.display());
            }
        }
        units.iter().try_for_each(|(unit, text)| write_if_changed(unit, text))?;
        Ok(units.into_keys().collect())
    }

    fn link(&self, vendor: Vendor, shim: &Path, rust_half: &Path, library: &Path) -> Result<()> {
        let prefix = vendor.either("maria", "mysql");
        // The library's constructor lies in the same object as the declarations, and comes with them.
        let exports = [
            format!("_{prefix}_plugin_declarations_"),
            format!("_{prefix}_plugin_interface_version_"),
            format!("_{prefix}_sizeof_struct_st_plugin_"),
            "pk_guard_refusal".into(),
        ];
        let script = self.work.join("exports.map");
        fs::write(&script, format!("{{ global: {}; local: *; }};\n", exports.join("; ")))?;
        self.compiler()?
            .args(["-shared", "-Xlinker", "--version-script", "-Xlinker"])
            .arg(script)
            .args(exports.map(|symbol| format!("-Wl,--require-defined={symbol}")))
            .args([shim, rust_half])
            .args(LINK_FLAGS)
            .arg("-o")
            .arg(library)
            .read()
            .map(drop)
    }
}
