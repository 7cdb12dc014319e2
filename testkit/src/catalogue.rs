//! The entries of `servers.toml`: where each server comes from, and what it can do.

use crate::{Feature, Install};
use once_cell::sync::Lazy;
use serde::{Deserialize, Deserializer};
use std::sync::Mutex;

#[derive(Debug, Default, Deserialize)]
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

/// What the releases from `name` on can do, where Debian has none of them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Series {
    name: String,
    features: Vec<Feature>,
    #[serde(default)]
    unknown_sql: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    server: Vec<Entry>,
    series: Vec<Series>,
}

fn read() -> File {
    let file = toml::from_str(include_str!("../../servers.toml"));
    file.unwrap_or_else(|error| panic!("servers.toml: {error}"))
}

pub static ALL: Lazy<Vec<Entry>> = Lazy::new(|| read().server);

/// Begins the name of a server that the user has, such as `own-mysql-8.0.41`.
pub const OWN: &str = "own-";

/// `mysql-8.0.41` is ("mysql", [8, 0, 41]).
fn release(name: &str) -> Option<(&str, Vec<u32>)> {
    let (vendor, version) = name.split_once('-')?;
    Some((vendor, version.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?))
}

impl Entry {
    pub fn find(name: &str) -> Option<&'static Self> {
        static ADOPTED: Mutex<Vec<&Entry>> = Mutex::new(Vec::new());
        let mut adopted = ADOPTED.lock().expect("no panic under the lock");
        if let Some(known) = ALL.iter().chain(adopted.iter().copied()).find(|it| it.name == name) {
            return Some(known);
        }
        adopted.push(Box::leak(Box::new(Self::own(name.to_owned().leak())?)));
        adopted.last().copied()
    }

    /// It is taken to do what the nearest series before it does.
    fn own(name: Word) -> Option<Self> {
        let (vendor, version) = release(name.strip_prefix(OWN)?)?;
        let File { server, mut series } = read();
        series.extend(server.into_iter().map(|it| Series {
            name: it.name.into(),
            features: it.features,
            unknown_sql: it.unknown_sql,
        }));
        let precedes = |it: &&Series| {
            release(&it.name).is_some_and(|first| first.0 == vendor && first.1 <= version)
        };
        let like = series.iter().filter(precedes).max_by_key(|it| release(&it.name))?;
        let mut features = like.features.clone();
        features.retain(|it| *it != Feature::Galera || Install::named(name).galera().exists());
        Some(Self {
            name,
            vendor,
            generated_headers: "headers",
            test_suite: "mysql-test",
            features,
            unknown_sql: like.unknown_sql.clone(),
            ..Self::default()
        })
    }

    pub fn is_own(&self) -> bool {
        self.name.starts_with(OWN)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_server_is_like_the_nearest_series_before_it() {
        let has = |name, feature| Entry::named(name).features.contains(&feature);
        assert!(has("own-mysql-8.0.41", Feature::ChoiceOfSearch));
        assert!(!has("own-mysql-8.4.2", Feature::ChoiceOfSearch));
        assert!(has("own-mariadb-10.11.9", Feature::SkipLocked));
        assert!(!has("own-mariadb-10.5.29", Feature::SkipLocked));
        for unknown in ["own-mysql-5.7.44", "own-mysql-8.0.29", "own-mysql", "mysql-8.0.41"] {
            assert!(Entry::find(unknown).is_none(), "{unknown}");
        }
    }
}
