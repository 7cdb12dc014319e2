//! The file of served tables.
//!
//! After the line in [`HEADER`] come the time of the latest row event in decimal seconds, and then for
//! each table its schema, its name, the columns that its events lack, and an empty field. Each field
//! ends with a zero byte, which no name can hold. The last four bytes are the CRC-32 of all before
//! them, with the lowest first.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::accelerator::transaction::UnixTime;
use crate::memory::reserve;
use crate::table_name::TableName;

pub const NAME: &str = "pk_guard.tables";
const HEADER: &str = "pk_guard served tables 1\n";
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    pub last_event: UnixTime,
    /// The one that was served last comes first.
    pub tables: Vec<(TableName, Vec<String>)>,
}

impl Contents {
    /// A file that is missing or damaged is an empty one.
    pub fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|it| it.take(MOST_BYTES as u64).read_to_end(&mut bytes));
        read.ok().and_then(|_| Self::decode(&bytes)).unwrap_or_default()
    }

    /// After a crash, the file is either the old one or the new one.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        if self.tables.is_empty() {
            return if path.try_exists()? { fs::remove_file(path) } else { Ok(()) };
        }
        let draft = path.with_added_extension("new");
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(&self.encode().ok_or(io::ErrorKind::OutOfMemory)?)?;
        fs::rename(draft, path)
    }

    fn encode(&self) -> Option<Vec<u8>> {
        let mut bytes = format!("{HEADER}{}\0", self.last_event).into_bytes();
        for (name, lacked_columns) in &self.tables {
            let fields = [&name.schema, &name.table].into_iter().chain(lacked_columns);
            let entry: String = fields.flat_map(|field| [field, "\0"]).chain(["\0"]).collect();
            if bytes.len() + entry.len() + 4 <= MOST_BYTES {
                bytes.try_reserve(entry.len() + 4).ok()?;
                bytes.extend(entry.bytes());
            }
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Some(bytes)
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        let text = str::from_utf8(body)
            .ok()
            .filter(|_| crc32fast::hash(body).to_le_bytes() == *checksum)?;
        let (last_event, entries) = text.strip_prefix(HEADER)?.split_once('\0')?;
        let mut tables = Vec::new();
        reserve(&mut tables, entries.matches("\0\0").count()).ok()?;
        for entry in entries.split_terminator("\0\0") {
            let mut fields = entry.split('\0');
            let name = TableName::new(fields.next()?, fields.next()?);
            tables.push((name, fields.map(Into::into).collect()));
        }
        Some(Self { last_event: last_event.parse().ok()?, tables })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &[u8] =
        b"pk_guard served tables 1\n1700000000\0shop\0a`\nb\0\0sh\xc3\xb6p\0t\0extra\0more\0\0\xfe\x48\x11\xb2";

    #[test]
    fn format_1_opens_and_is_what_is_written() {
        let tables = vec![
            (TableName::new("shop", "a`\nb"), vec![]),
            (TableName::new("shöp", "t"), vec!["extra".into(), "more".into()]),
        ];
        let contents = Contents { last_event: 1_700_000_000, tables };
        assert_eq!(contents.encode().unwrap(), FORMAT_1);
        assert_eq!(Contents::decode(FORMAT_1), Some(contents));
    }

    #[test]
    fn any_damage_is_noticed() {
        for at in 0..FORMAT_1.len() {
            let mut damaged = FORMAT_1.to_vec();
            damaged[at] ^= 4;
            assert_eq!([&damaged[..], &FORMAT_1[..at]].map(Contents::decode), [None, None]);
        }
    }
}
