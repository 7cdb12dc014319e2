//! With a generated key, an application and a topology get what they would get with no plugin.

mod applications;
mod cluster;
mod data_files;
mod footprint;
mod hiding;
mod replicas;
mod schema_changes;
mod selection_order;
mod topologies;

use testkit::Connection;

/// The names of the table's columns in order, and of those in its primary key.
fn layout(session: &mut Connection, table: &str) -> String {
    let key = session.records(format!("SHOW KEYS FROM {table} WHERE Key_name = 'PRIMARY'"));
    let key: Vec<_> = key.iter().map(|part| &*part["Column_name"]).collect();
    format!(
        "{} / {}",
        session.column(format!("SHOW COLUMNS FROM {table}")).join(" "),
        key.join(" ")
    )
}
