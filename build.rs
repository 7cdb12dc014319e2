//! Generates the bindings to `include/pk_guard.h` and, given a server's headers, builds the shim.
//!
//! `PK_GUARD_SERVER_VENDOR` (`mariadb` or `mysql`) and `PK_GUARD_SERVER_INCLUDE` (a path list) name
//! the server. Without them there is no shim, which is enough for clippy and the unit tests.
//! `PK_GUARD_SHIM_CACHE` is a directory in which builds with different profiles share their shims.

use std::collections::BTreeMap;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    generate_bindings(&out)?;

    let vendor = setting("PK_GUARD_SERVER_VENDOR").unwrap_or_else(|| "mariadb".into());
    println!(r#"cargo::rustc-check-cfg=cfg(vendor, values("mariadb", "mysql"))"#);
    println!(r#"cargo::rustc-cfg=vendor="{vendor}""#);
    if let Some(includes) = setting("PK_GUARD_SERVER_INCLUDE") {
        link_shim(&vendor, &includes, &out)?;
    }
    Ok(())
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok()
}

fn generate_bindings(out: &Path) -> Result {
    println!("cargo::rerun-if-changed=include");
    let bindings = bindgen::builder()
        .header("include/pk_guard.h")
        .allowlist_item("(pkg|PKG)_.*")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate_comments(false)
        .generate()?;
    fs::write(out.join("bindings.rs"), bindings.to_string())?;
    Ok(())
}

/// Cargo runs this script again whenever the server changes, so each server's shim is kept.
fn link_shim(vendor: &str, includes: &str, out: &Path) -> Result {
    let mut server = DefaultHasher::new();
    includes.hash(&mut server);
    let cache = setting("PK_GUARD_SHIM_CACHE").map_or(out.into(), PathBuf::from);
    fs::create_dir_all(&cache)?;
    let shim = cache.join(format!("shim-{:016x}.o", server.finish()));
    let (stamp, inputs) = (shim.with_extension("inputs"), fingerprint_inputs(vendor, includes)?);
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&inputs) {
        fs::write(&stamp, "")?;
        build_shim(vendor, includes, &out.join("shim.o"))?;
        fs::copy(out.join("shim.o"), &shim)?;
        fs::write(&stamp, inputs)?;
    }
    println!("cargo::rustc-link-arg-cdylib={}", shim.display());
    println!("cargo::rustc-link-arg-cdylib=-Wl,--no-as-needed,-lstdc++");
    Ok(())
}

fn fingerprint_inputs(vendor: &str, includes: &str) -> Result<String> {
    let mut inputs = DefaultHasher::new();
    ["PK_GUARD_DENY_WARNINGS", "CXX", "CXXFLAGS"].map(setting).hash(&mut inputs);
    let ours = ["build.rs", "include", "shim/common", &format!("shim/{vendor}")].map(PathBuf::from);
    for path in ours.into_iter().chain(env::split_paths(includes)).filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            (entry.path(), entry.metadata()?.modified()?).hash(&mut inputs);
        }
    }
    Ok(format!("{:016x}", inputs.finish()))
}

fn build_shim(vendor: &str, includes: &str, shim: &Path) -> Result {
    let mut build = cc::Build::new();
    build
        .cpp(true)
        .debug(false)
        .opt_level(2)
        .extra_warnings(true)
        .warnings_into_errors(setting("PK_GUARD_DENY_WARNINGS").is_some())
        // The hooks read protected members of the server's classes.
        .flag("-fno-access-control")
        .flag("-fno-strict-aliasing")
        .flag("-fvisibility=hidden")
        // Unique symbols would be shared between builds, and keep a refused library mapped.
        .flag("-fno-gnu-unique")
        .includes(["include", "shim"]);
    let (standard, defined) = match vendor {
        "mysql" => ("c++23", ["RAPIDJSON_NO_SIZETYPEDEFINE", "MUTEX_EVENT"]),
        _ => ("c++17", ["DBUG_OFF", "PFS_THREAD_PROVIDER_H"]),
    };
    build.std(standard);
    for name in ["MYSQL_SERVER", "NDEBUG"].into_iter().chain(defined) {
        build.define(name, None);
    }
    for directory in env::split_paths(includes) {
        // MariaDB's build makes this header by copying, and its -dev package leaves it out.
        let probes = directory.join("probes_mysql_nodtrace.h.in");
        if probes.exists() {
            fs::write(shim.with_file_name("probes_mysql_nodtrace.h"), fs::read(probes)?)?;
        }
        build.flag("-isystem").flag(directory);
    }
    build.flag("-isystem").flag(env::var("OUT_DIR")?);
    // The private headers of these engines clash with those of the others.
    let (apart, joined): (Vec<_>, Vec<_>) = sources_in(vendor)?
        .into_iter()
        .partition(|path| path.ends_with("aria.cc") || path.ends_with("innodb.cc"));
    build.files(join_by_folder(&joined, shim)?).files(apart).files(sources_in("common")?);

    // One object whose server symbols are all weak: the library then opens in any server, and can
    // say that it is the wrong one instead of failing on the first symbol that is missing.
    let objects = build.try_compile_intermediates()?;
    run(Command::new("ld").arg("-r").args(objects).arg("-o").arg(shim))?;
    // Its static constructors may call the server too, so the loader runs them, after its checks.
    let defer_constructors = "--rename-section=.init_array=pkg_constructors";
    run(Command::new("objcopy").args(["--weaken", defer_constructors]).arg(shim))
}

fn sources_in(folder: &str) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(Path::new("shim").join(folder)).sort_by_file_name() {
        sources.push(entry?.into_path());
    }
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cc"));
    Ok(sources)
}

/// The server's headers take far longer to compile than our code, so each folder is one unit.
fn join_by_folder(sources: &[PathBuf], shim: &Path) -> Result<Vec<PathBuf>> {
    let mut units = BTreeMap::<PathBuf, String>::new();
    for source in sources {
        let folder = source.parent().and_then(Path::file_name).ok_or("a source has no folder")?;
        *units.entry(shim.with_file_name(folder).with_extension("cc")).or_default() +=
            &format!("#include \"{}\"\n", source.strip_prefix("shim")?.display());
    }
    units.iter().try_for_each(|(unit, text)| fs::write(unit, text))?;
    Ok(units.into_keys().collect())
}

fn run(command: &mut Command) -> Result {
    let status = command.status()?;
    if !status.success() {
        return Err(format!("{command:?} failed: {status}").into());
    }
    Ok(())
}
