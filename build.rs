//! Generates the bindings to `include/pk_guard.h`, and compiles the shim for a server's source tree.
//!
//! `PK_GUARD_SERVER_SOURCE` names the tree, and `PK_GUARD_SERVER_HEADERS` the directory that holds
//! its `my_config.h`, if the server was not built inside the tree. Without a tree, cargo can check
//! and test the Rust code, and make the static library that the packages carry.

use anyhow::{Context, Result};
use builder::compile::recipe::{LINK_FLAGS, Recipe};
use builder::compile::tree::{self, Tree};
use builder::vendor::Vendor;
use std::path::{Path, PathBuf};
use std::{env, fs};

const NO_TREE: &str = "pk_guard is built for one server. Run `cargo xtask build`, which fetches one, \
     or set PK_GUARD_SERVER_SOURCE to the source tree of yours. See docs/install.md";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    generate_bindings(&out)?;
    let vendor = match setting("PK_GUARD_SERVER_SOURCE") {
        Some(source) => link_shim(&open_tree(&source)?, &out)?,
        None => refuse_to_link(&out)?,
    };
    println!(r#"cargo::rustc-check-cfg=cfg(vendor, values("mariadb", "mysql"))"#);
    println!(r#"cargo::rustc-cfg=vendor="{}""#, vendor.name());
    Ok(())
}

fn setting(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn generate_bindings(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=include");
    let bindings = bindgen::builder()
        .header("include/pk_guard.h")
        .allowlist_item("(pkg|PKG)_.*")
        .prepend_enum_name(false)
        .derive_default(true)
        .generate_comments(false)
        .generate()?;
    Ok(fs::write(out.join("bindings.rs"), bindings.to_string())?)
}

fn open_tree(source: &Path) -> Result<Tree> {
    tree::identify(source)?;
    let headers = setting("PK_GUARD_SERVER_HEADERS").or_else(|| tree::generated_within(source));
    let headers = headers.with_context(|| {
        format!(
            "{0} has not been built. Set PK_GUARD_SERVER_HEADERS to the directory that holds the \
             server's my_config.h, or run `cargo xtask build --source {0}`, which configures it",
            source.display()
        )
    })?;
    for input in [Path::new("shim"), &source.join("sql"), &headers] {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Tree::open(source, &headers)
}

fn link_shim(tree: &Tree, out: &Path) -> Result<Vendor> {
    let recipe = Recipe::new(&env::current_dir()?, out);
    recipe.check_tools(tree.vendor)?;
    let objects = cc::Build::new()
        .cpp(true)
        .no_default_flags(true)
        .flags(recipe.flags(tree)?)
        .files(recipe.write_units(tree.vendor)?)
        .try_compile_intermediates()?;
    println!("cargo::rustc-link-arg-cdylib={}", recipe.join(&objects)?.display());
    LINK_FLAGS.iter().for_each(|flag| println!("cargo::rustc-link-arg-cdylib={flag}"));
    Ok(tree.vendor)
}

/// A build script cannot tell a build from a check, so it is the linker that stops with the advice.
fn refuse_to_link(out: &Path) -> Result<Vendor> {
    let script = out.join("no_server.ld");
    fs::write(&script, format!("ASSERT(0, \"{NO_TREE}\");\n"))?;
    println!("cargo::rustc-link-arg-cdylib={}", script.display());
    Ok(if env::var_os("CARGO_FEATURE_MYSQL").is_some() { Vendor::MySql } else { Vendor::MariaDb })
}
