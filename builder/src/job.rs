//! Getting a tested library for one server. All of this runs without privileges.

use crate::compile::recipe::Recipe;
use crate::compile::tree::{self, Tree};
use crate::fetch::{self, apt, debian};
use crate::kit::Kit;
use crate::label::Label;
use crate::process::announce;
use crate::self_test;
use crate::server::Server;
use crate::vendor::Vendor;
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub target: Target,
    /// Builds that exist. One for this server is taken if it passes the self-test.
    pub ready: Vec<PathBuf>,
    pub source: Source,
}

#[derive(Serialize, Deserialize)]
pub enum Target {
    Binary(PathBuf),
    /// A Debian package that is about to be installed, and the libraries that come with it.
    Incoming {
        package: PathBuf,
        libraries: Vec<PathBuf>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    PackageManager,
    Given {
        source: PathBuf,
        headers: PathBuf,
    },
    /// Nothing is compiled.
    None,
}

impl Job {
    /// Returns the library's path. `work` is a directory of its own.
    pub fn run(&self, kit: &Kit, work: &Path) -> Result<PathBuf> {
        let server = match &self.target {
            Target::Binary(binary) => Server::at(binary),
            Target::Incoming { package, libraries } => {
                unpack_server(package, libraries, kit.vendor, &work.join("root"))?
            }
        };
        let version = server.version()?;
        let vendor = Vendor::of_version(&version);
        ensure!(vendor == kit.vendor, "the server is {version}, which needs {}", vendor.package());

        let fits = |it: &&PathBuf| Label::read(it).is_ok_and(|label| label.server == version);
        if let Some(library) = self.ready.iter().find(fits) {
            match self_test::run(&server, library, work) {
                Ok(()) => return Ok(library.clone()),
                Err(error) if matches!(self.source, Source::None) => return Err(error),
                Err(error) => eprintln!("The present build will not do: {error:#}"),
            }
        }
        let recipe = Recipe::new(&kit.directory, &work.join("objects"));
        recipe.check_tools(vendor)?;
        let tree = self.tree(vendor, &work.join("tree"))?;
        ensure!(
            tree.vendor == vendor && version.split('-').next() == Some(&tree.version),
            "the server is {version}, but the source is {} {}",
            tree.vendor.name(),
            tree.version
        );
        announce(format!("Compiling for {version}"));
        let library = work.join("pk_guard.so");
        recipe.build(&tree, &kit.rust_half(), &library).with_context(|| {
            format!(
                "pk_guard does not compile for {version}. A later pk_guard may. The compiler says"
            )
        })?;
        self_test::run(&server, &library, work)?;
        Ok(library)
    }

    fn tree(&self, vendor: Vendor, work: &Path) -> Result<Tree> {
        fs::create_dir(work)?;
        match (&self.source, &self.target) {
            (Source::Given { source, headers }, _) => Tree::open(source, headers),
            (Source::PackageManager, Target::Binary(binary)) => {
                fetch::for_installed(binary, vendor, work)
            }
            (Source::PackageManager, Target::Incoming { package, .. }) => {
                debian::Package::in_file(package)?.fetch_tree(vendor, work)
            }
            (Source::None, _) => bail!("the build is for another server"),
        }
    }
}

impl Source {
    pub fn given(source: &Path, headers: Option<&Path>) -> Result<Self> {
        tree::identify(source)?;
        let headers = headers.map(PathBuf::from).or_else(|| tree::generated_within(source)).context(
            "--headers is needed: the directory with my_config.h, from the server's development package \
             or its build",
        )?;
        Tree::open(source, &headers)?;
        Ok(Self::Given { source: source.canonicalize()?, headers: headers.canonicalize()? })
    }
}

fn unpack_server(
    package: &Path,
    libraries: &[PathBuf],
    vendor: Vendor,
    root: &Path,
) -> Result<Server> {
    apt::extract(package, root)?;
    let mut server = Server::at(&root.join("usr/sbin").join(vendor.daemon()));
    if server.version().is_ok() {
        return Ok(server);
    }
    // The server of the next release needs that release's libraries, perhaps down to its loader.
    libraries.iter().try_for_each(|deb| apt::extract(deb, root))?;
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    let directories = ["usr/lib", "lib"].map(|it| root.join(it).join(&triplet));
    let mut search_path = std::ffi::OsString::from("LD_LIBRARY_PATH=");
    search_path.push(std::env::join_paths(&directories)?);
    server.launcher = vec!["env".into(), search_path];
    let files = directories.iter().flat_map(fs::read_dir).flatten().flatten();
    let mut loaders =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("ld-linux"));
    server.launcher.extend(loaders.next().map(|loader| loader.path().into()));
    Ok(server)
}
