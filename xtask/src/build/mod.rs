//! `cargo xtask build`: the plugin for one server.

mod installed;
pub mod source_tree;

use crate::process::{Run, announce, cargo};
use crate::servers::{self, Choice, Server};
use crate::{host, provision, toolchain};
use anyhow::{Context, Result};
use builder::compile::recipe::Recipe;
use builder::compile::tree::Tree;
use builder::vendor::Vendor;
use std::fs;
use std::path::{Path, PathBuf};
use testkit::freshness::Sources;
use testkit::{Install, label};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    choice: Choice,
    /// Build for the server that is installed on this machine
    #[arg(long, conflicts_with_all = ["server", "source"])]
    installed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Shipped,
    /// It obeys `PK_GUARD_TEST_FAULTS`.
    Faulty,
}

pub struct Built {
    pub plugin: PathBuf,
    /// If it is one of those that we unpack.
    pub server_binary: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Built> {
    let built = if args.installed {
        from_tree("installed", &installed::fetch_tree()?)?
    } else if args.choice.is_source_alone()
        && let Some(tree) = args.choice.tree()?
    {
        from_tree("source", &tree)?
    } else {
        let server = args.choice.server()?;
        Built { plugin: for_server(server)?.plugin, server_binary: Some(servers::binary(server)) }
    };
    announce(format!("Built {} for {}", built.plugin.display(), label::built_for(&built.plugin)));
    Ok(built)
}

/// Unpacks `server` if need be, and builds the plugin for it.
pub fn for_server(server: &Server) -> Result<Install> {
    provision::ensure(server)?;
    let install = server.install();
    from_project(server, &testkit::project_dir(), Flavour::Shipped, &install.plugin)?;
    Ok(install)
}

/// The same, and also the library in which tests can make things fail.
pub fn for_tests(server: &Server) -> Result<Install> {
    let install = for_server(server)?;
    from_project(server, &testkit::project_dir(), Flavour::Faulty, &install.faulty_plugin())?;
    Ok(install)
}

/// Builds the project, or a changed copy of it, for a server that is unpacked.
pub fn from_project(
    server: &Server,
    project: &Path,
    flavour: Flavour,
    plugin: &Path,
) -> Result<()> {
    let root = server.install().root.canonicalize()?;
    let purpose = if flavour == Flavour::Faulty { ", with faults for tests" } else { "" };
    announce(format!("Building the plugin for {}{purpose}", server.name));
    let tree = Tree::open(&root.join("source"), &root.join(server.generated_headers))?;
    let mut recipe = recipe(project, server.name);
    if let Some(compiler) = toolchain::compiler(&root) {
        recipe.compiler = vec![compiler.into()];
    }
    compile(&recipe, &tree, flavour, plugin)
}

fn from_tree(name: &str, tree: &Tree) -> Result<Built> {
    host::install(host::BUILD_PACKAGES)?;
    announce("Building the plugin");
    let plugin = Install::named(name).plugin;
    compile(&recipe(&testkit::project_dir(), name), tree, Flavour::Shipped, &plugin)?;
    Ok(Built { plugin, server_binary: None })
}

fn recipe(project: &Path, name: &str) -> Recipe {
    Recipe::new(project, &project.join("target/shims").join(name))
}

fn compile(recipe: &Recipe, tree: &Tree, flavour: Flavour, plugin: &Path) -> Result<()> {
    fs::create_dir_all(plugin.parent().context("the plugin's path has no directory")?)?;
    // They are read first, so that a change during the build counts as a later one.
    let sources = Sources::of(&recipe.sources)?;
    with_rust_half(&recipe.sources, tree.vendor, flavour, |it| recipe.build(tree, it, plugin))?;
    Ok(sources.note_for(plugin)?)
}

/// Builds the Rust code as a static library, which depends on the vendor alone, and lends its path.
pub fn with_rust_half(
    project: &Path,
    vendor: Vendor,
    flavour: Flavour,
    use_it: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let target = project.join("target");
    fs::create_dir_all(&target)?;
    // Both vendors share cargo's one output file.
    let lock = fs::File::create(target.join(".plugin.lock"))?;
    lock.lock()?;
    let (profile, features) = match flavour {
        Flavour::Shipped => ("release", ""),
        Flavour::Faulty => ("faulty", "test-faults"),
    };
    cargo()
        .env_remove("PK_GUARD_SERVER_SOURCE")
        .args(["rustc", "--package", "pk_guard", "--lib", "--crate-type", "staticlib"])
        .args(["--profile", profile, "--features", features])
        .args(["--features", vendor.either("", "mysql"), "--target-dir"])
        .arg(&target)
        .current_dir(project)
        .run()?;
    use_it(&target.join(profile).join("libpk_guard.a"))
}
