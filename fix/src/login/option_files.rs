//! Option files, as the vendors' clients read them. No message quotes a line, which may hold a password.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use aes::cipher::{BlockDecrypt, KeyInit};
use anyhow::{Context, Result, bail, ensure};

use crate::progress::say;

const GROUPS: [&str; 4] = ["client", "client-server", "client-mariadb", "pk-guard-fix"];
const DEEPEST_INCLUDE: usize = 10;

#[derive(clap::Args)]
pub struct Files {
    /// Read no option file
    #[arg(long, conflicts_with_all = ["defaults_file", "defaults_extra_file"])]
    no_defaults: bool,
    /// Read only this option file
    #[arg(long, value_name = "FILE")]
    defaults_file: Option<PathBuf>,
    /// Read this option file too
    #[arg(long, value_name = "FILE")]
    defaults_extra_file: Option<PathBuf>,
    /// Also read the groups whose names end so
    #[arg(long, value_name = "SUFFIX")]
    defaults_group_suffix: Option<String>,
    /// Also read this group, which mysql_config_editor has written
    #[arg(long, value_name = "NAME")]
    login_path: Option<String>,
}

/// In the order in which they were set. The last of a name counts.
#[derive(Default)]
pub struct Options(Vec<(String, Option<String>)>);

impl Options {
    pub fn set(&mut self, name: &str, value: Option<String>) {
        let name = name.to_lowercase().replace('_', "-");
        let name = name.strip_prefix("loose-").unwrap_or(&name);
        match name.strip_prefix("skip-").or(name.strip_prefix("disable-")) {
            Some("password") => self.0.retain(|it| it.0 != "password"),
            Some(name) => self.0.push((name.into(), Some("off".into()))),
            // MariaDB takes the start of a name, and this one is common.
            None if name == "pass" => self.0.push(("password".into(), value)),
            None => self.0.push((name.into(), value)),
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().rposition(|it| it.0 == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn is_later(&self, name: &str, other: &str) -> bool {
        self.position(name) > self.position(other)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.0[self.position(name)?].1.clone()
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        let is_off = |it: String| ["0", "off", "false"].contains(&&*it.to_lowercase());
        self.has(name).then(|| !self.text(name).is_some_and(is_off))
    }
}

pub fn read_all(files: &Files, options: &mut Options) -> Result<()> {
    let mut groups: Vec<_> =
        GROUPS.map(String::from).into_iter().chain(files.login_path.clone()).collect();
    if let Some(suffix) = files.defaults_group_suffix.clone().or(variable("MYSQL_GROUP_SUFFIX")) {
        groups.extend(groups.clone().into_iter().map(|group| group + &suffix));
    }
    let mut reader = Reader { groups, options, has_seen: Vec::new() };
    let within = |name, file| variable(name).map(|it| Path::new(&it).join(file));
    let is_readable = |path: &PathBuf| fs::File::open(path).is_ok();
    let paths = match &files.defaults_file {
        _ if files.no_defaults => Vec::new(),
        Some(path) => vec![path.clone()],
        None => {
            let system = ["/etc/my.cnf", "/etc/mysql/my.cnf"].map(PathBuf::from).into_iter();
            let server = within("MARIADB_HOME", "my.cnf").or(within("MYSQL_HOME", "my.cnf"));
            let shared = system.chain(server).filter(is_readable);
            let own = within("HOME", ".my.cnf").filter(is_readable);
            shared.chain(files.defaults_extra_file.clone()).chain(own).collect()
        }
    };
    paths.iter().try_for_each(|path| reader.file(path, 0))?;

    let wants_logins =
        files.login_path.is_some() || !files.no_defaults && files.defaults_file.is_none();
    if let Some(path) = within("HOME", ".mylogin.cnf").filter(|it| wants_logins && is_readable(it))
    {
        let text = unscramble(&fs::read(&path)?);
        reader.text(&text.with_context(|| format!("{} is damaged", path.display()))?, &path, 0)?;
    }
    // Going on without it would reach the default server instead.
    if let Some(name) = &files.login_path {
        ensure!(reader.has_seen.contains(&name.to_lowercase()), "there is no login path {name}");
    }
    Ok(())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|it| !it.is_empty())
}

struct Reader<'a> {
    groups: Vec<String>,
    options: &'a mut Options,
    has_seen: Vec<String>,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, depth: usize) -> Result<()> {
        let name = path.display();
        ensure!(depth <= DEEPEST_INCLUDE, "{name} includes itself");
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        if fs::metadata(path).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o002 != 0) {
            bail!("anyone may write to {name}, so it is not safe to read: run chmod o-w on it");
        }
        ensure!(!bytes.contains(&0), "{name} is not plain text: save it as UTF-8");
        self.text(&String::from_utf8_lossy(&bytes), path, depth)
    }

    fn text(&mut self, text: &str, path: &Path, depth: usize) -> Result<()> {
        let mut is_wanted = None;
        let text = text.replace("\r\n", "\n");
        for (line, number) in text.split(['\n', '\r']).zip(1..) {
            let line = line.trim_start_matches('\u{feff}').trim();
            let place = || format!("line {number} of {}", path.display());
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            } else if let Some(directive) = line.strip_prefix('!') {
                self.include(directive, depth).with_context(place)?;
            } else if let Some(rest) = line.strip_prefix('[') {
                let (group, _) = rest.split_once(']').with_context(|| place() + " lacks a ]")?;
                let group = group.trim().to_lowercase();
                is_wanted = Some(self.groups.iter().any(|it| it.to_lowercase() == group));
                self.has_seen.push(group);
            } else if is_wanted.with_context(|| place() + " comes before any [group]")? {
                let line = without_comment(line);
                ensure!(!line.contains('\u{fffd}'), "{} is not UTF-8", place());
                let (name, value) =
                    line.split_once('=').map_or((line, None), |it| (it.0, Some(it.1)));
                let is_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
                ensure!(name.trim().chars().all(is_name), "{} is not name = value", place());
                self.options.set(name.trim(), value.map(unquote));
            }
        }
        Ok(())
    }

    fn include(&mut self, directive: &str, depth: usize) -> Result<()> {
        let (verb, path) = directive.split_once(char::is_whitespace).unwrap_or((directive, ""));
        let mut paths = match verb {
            "include" => vec![PathBuf::from(path.trim())],
            "includedir" => {
                let entries = fs::read_dir(path.trim()).into_iter().flatten().flatten();
                let paths = entries.map(|it| it.path());
                paths.filter(|it| it.extension().is_some_and(|it| it == "cnf")).collect()
            }
            _ => bail!("only !include and !includedir are known"),
        };
        paths.sort();
        for path in paths {
            // A system's files include the server's, which not everyone may read.
            match fs::File::open(&path) {
                Ok(_) => self.file(&path, depth + 1)?,
                Err(error) => say(format!("Skipping {}: {error}", path.display())),
            }
        }
        Ok(())
    }
}

fn without_comment(line: &str) -> &str {
    let (mut quote, mut is_escaped) = (None, false);
    for (at, character) in line.char_indices() {
        match character {
            '\'' | '"' if !is_escaped && quote.is_none() => quote = Some(character),
            _ if !is_escaped && quote == Some(character) => quote = None,
            '#' if quote.is_none() => return &line[..at],
            _ => {}
        }
        is_escaped = quote.is_some() && character == '\\' && !is_escaped;
    }
    line
}

fn unquote(value: &str) -> String {
    let value = value.trim();
    let inner = ['"', '\''].iter().find_map(|it| value.strip_prefix(*it)?.strip_suffix(*it));
    let mut characters = inner.unwrap_or(value).chars().peekable();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|it| character == '\\' && "ntrbs\"'\\".contains(*it));
        text.push(match escaped {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('b') => '\u{8}',
            Some('s') => ' ',
            other => other.unwrap_or(character),
        });
    }
    text
}

/// `.mylogin.cnf` holds a key, and then each line in AES with its length before it.
fn unscramble(file: &[u8]) -> Option<String> {
    let (seed, mut rest) = file.get(4..)?.split_at_checked(20)?;
    let mut key = [0; 16];
    seed.iter().enumerate().for_each(|(at, byte)| key[at % 16] ^= byte);
    let cipher = aes::Aes128::new(&key.into());
    let mut text = Vec::new();
    while let Some((length, tail)) = rest.split_first_chunk() {
        let line;
        (line, rest) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        for block in line.chunks(16) {
            let mut block = <[u8; 16]>::try_from(block).ok()?.into();
            cipher.decrypt_block(&mut block);
            text.extend(block);
        }
        text.truncate(text.len().checked_sub(usize::from(*text.last()?))?);
    }
    String::from_utf8(text).ok()
}
