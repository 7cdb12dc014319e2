use super::*;
use crate::definition::samples::{self, column, unique};
use crate::definition::{Column, Definition};
use crate::inventory::table::{StockLookup, ValueKind};
use crate::key::format::samples::with_key;
use crate::table_name::TableName;

/// The fix on MariaDB and on MySQL.
fn fixes(change: impl FnOnce(&mut Definition)) -> [Result<Fix, Reason>; 2] {
    let mut definition = samples::table(Vec::new());
    change(&mut definition);
    let kind = |it: &Column| if it.large { ValueKind::Bytes } else { ValueKind::Number };
    [Dialect::MariaDb, Dialect::MySql].map(|dialect| {
        suggest(&Table {
            dialect,
            clustered: false,
            name: TableName::new("s", "t"),
            kinds: definition.columns.iter().map(kind).collect(),
            definition: definition.clone(),
            lookup: StockLookup::Scan,
            rows: None,
            addressable: true,
            implicit_key: None,
            has_period_key: false,
            shows_definition: true,
        })
    })
}

fn texts(change: impl FnOnce(&mut Definition)) -> [String; 2] {
    fixes(change).map(|fix| fix.unwrap().text)
}

#[test]
fn only_a_sound_unique_index_is_promoted() {
    for fix in texts(|it| {
        it.columns[0].nullable = true;
        it.indexes = vec![unique("nullable", &["id"]), unique("sound", &["a"])];
    }) {
        assert!(
            fix.contains("ALTER TABLE `t` DROP INDEX `sound`, ADD PRIMARY KEY (`a`);"),
            "{fix}"
        );
    }
}

#[test]
fn names_in_use_are_left_to_their_owners() {
    let taken = ["MY_ROW_ID", "my_row_id_2", "pk_guard_hash"];
    for fix in
        texts(|it| it.columns.extend(taken.map(|name| Column { large: true, ..column(name) })))
    {
        assert!(fix.contains("ADD PRIMARY KEY (`my_row_id_3`)"), "{fix}");
        assert!(
            fix.contains("DROP COLUMN `pk_guard_hash_2`")
                && !fix.contains("DROP COLUMN `pk_guard_hash`")
        );
    }
}

#[test]
fn short_columns_are_indexed_and_long_ones_hashed() {
    for fix in texts(|it| it.columns[1].large = true) {
        assert!(
            fix.contains("(`my_row_id`, `id`, `pk_guard_hash`)") && fix.contains("CRC32(`a`)"),
            "{fix}"
        );
    }
    for fix in texts(|it| (it.columns[1].large, it.engine) = (true, "MyISAM".into())) {
        assert!(fix.contains("(`my_row_id`, `id`, `a`(63))") && !fix.contains("CRC32"), "{fix}");
    }
}

#[test]
fn a_table_with_a_foreign_key_gets_no_virtual_column() {
    for fix in texts(|it| (it.columns[1].large, it.foreign_key_columns) = (true, vec!["id".into()]))
    {
        assert!(!fix.contains("VIRTUAL"), "{fix}");
    }
}

#[test]
fn a_key_of_the_first_format_is_converted() {
    for fix in texts(|it| *it = with_key(Format::First, true)) {
        assert!(fix.contains("DROP COLUMN `my_row_id`, MODIFY `pk_guard_key` "), "{fix}");
    }
    let finished = fixes(|it| *it = with_key(Format::Second, false));
    assert_eq!(finished, [Err(Reason::GeneratedKey), Err(Reason::GeneratedKey)]);
}

#[test]
fn a_table_at_a_limit_gets_the_reason() {
    let plain = Index { unique: false, ..unique("i", &["a"]) };
    for fix in fixes(|it| it.indexes = vec![plain; 64]) {
        assert_eq!(fix, Err(Reason::Full("indexes")));
    }
    for fix in fixes(|it| it.columns = vec![Column::default(); 1017]) {
        assert_eq!(fix, Err(Reason::Full("columns")));
    }
}
