use super::*;
use crate::definition::Column;
use crate::definition::samples::{self, column, unique};
use crate::inventory::table::{StockLookup, ValueKind};
use crate::table_name::TableName;

fn table(change: impl FnOnce(&mut Table)) -> Table {
    let mut table = Table {
        name: TableName::new("s", "t"),
        definition: samples::table(Vec::new()),
        kinds: Vec::new(),
        lookup: StockLookup::Scan,
        rows: None,
        addressable: true,
        implicit_key: None,
        has_period_key: false,
        shows_definition: true,
    };
    change(&mut table);
    table.kinds = vec![ValueKind::Exact; table.definition.columns.len()];
    table
}

#[test]
fn only_a_sound_unique_index_is_promoted() {
    let fix = suggest(&table(|it| {
        it.definition.columns[0].nullable = true;
        it.definition.indexes = vec![unique("nullable", &["id"]), unique("sound", &["a"])];
    }));
    assert!(fix.unwrap().ends_with("`s`.`t` DROP INDEX `sound`, ADD PRIMARY KEY (`a`);"));
}

#[test]
fn names_in_use_are_left_to_their_owners() {
    let taken = ["MY_ROW_ID", "my_row_id_2", "pk_guard_digest"];
    let fix = suggest(&table(|it| it.definition.columns.extend(taken.map(column)))).unwrap();
    assert!(fix.contains("DROP COLUMN `pk_guard_digest_2`, ADD COLUMN `my_row_id_3` "), "{fix}");
    assert!(!fix.contains("DROP COLUMN `pk_guard_digest`") && !fix.contains("pk_guard:generated"));
}

#[test]
fn a_table_at_a_limit_gets_the_reason() {
    let plain = Index { unique: false, ..unique("i", &["a"]) };
    let indexes = table(|it| it.definition.indexes = vec![plain; 64]);
    assert_eq!(suggest(&indexes), Err(Reason::Full("indexes")));
    let columns = table(|it| it.definition.columns = vec![Column::default(); 1017]);
    assert_eq!(suggest(&columns), Err(Reason::Full("columns")));
}
