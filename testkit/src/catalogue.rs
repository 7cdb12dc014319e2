//! The entries of `servers.toml`: where each server comes from, and what it can do.

use crate::{Feature, Install};
use once_cell::sync::Lazy;
use serde::{Deserialize, Deserializer};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(deserialize_with = "word")]
    pub name: Word,
    /// The directory under shim/ that is compiled for it.
    #[serde(deserialize_with = "word")]
    pub vendor: Word,
    /// The Debian release that ships it.
    #[serde(deserialize_with = "word")]
    pub suite: Word,
    #[serde(deserialize_with = "word")]
    pub source_package: Word,
    /// Binary packages built from `source_package`, all taken at one version. The first holds the server.
    #[serde(deserialize_with = "words")]
    pub packages: &'static [Word],
    /// Packages that are versioned on their own.
    #[serde(default, deserialize_with = "words")]
    pub companions: &'static [Word],
    /// What its programs need from a machine that runs `suite` itself.
    #[serde(default, deserialize_with = "words")]
    pub host_libraries: &'static [Word],
    /// Where the unpacked root has the headers that the server's build generated.
    #[serde(deserialize_with = "word")]
    pub generated_headers: Word,
    /// Where the unpacked root has mysql-test-run.
    #[serde(deserialize_with = "word")]
    pub test_suite: Word,
    pub features: Vec<Feature>,
    /// Words of SQL that its vendor's later servers take, and it does not.
    #[serde(default)]
    pub unknown_sql: Vec<String>,
}

/// The file is read once, so its text lasts as long as the program.
type Word = &'static str;

fn word<'de, D: Deserializer<'de>>(input: D) -> Result<Word, D::Error> {
    Ok(String::deserialize(input)?.leak())
}

fn words<'de, D: Deserializer<'de>>(input: D) -> Result<&'static [Word], D::Error> {
    let words = Vec::<String>::deserialize(input)?.into_iter().map(|word| &*word.leak());
    Ok(words.collect::<Vec<_>>().leak())
}

pub static ALL: Lazy<Vec<Entry>> = Lazy::new(|| {
    #[derive(Deserialize)]
    struct File {
        server: Vec<Entry>,
    }
    let file = toml::from_str::<File>(include_str!("../../servers.toml"));
    file.unwrap_or_else(|error| panic!("servers.toml: {error}")).server
});

impl Entry {
    pub fn find(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|entry| entry.name == name)
    }

    #[track_caller]
    pub fn named(name: &str) -> &'static Self {
        Self::find(name).unwrap_or_else(|| panic!("servers.toml has no server {name:?}"))
    }

    /// That of the server under test.
    pub fn current() -> &'static Self {
        Self::named(&Install::current().name)
    }

    pub fn install(&self) -> Install {
        Install::named(self.name)
    }
}
