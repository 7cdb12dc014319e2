//! One definition of a table, as far as the accelerator needs it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;

use crate::accelerator::layout::{Cascades, Layout};
use crate::accelerator::open_table::OpenTable;
use crate::accelerator::row::{DefinitionId, StoreId, TableId};
use crate::table_name::TableName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locking {
    /// InnoDB. Changes can be rolled back, others can read beside a writer, and a scan can start at
    /// any position.
    Rows,
    /// The applier has the table to itself, and a scan can only start at the first row.
    WholeTable,
}

#[derive(Clone)]
pub struct Description {
    pub id: TableId,
    /// `NO_DEFINITION` from DDL until the table is next seen open. The index is not used meanwhile.
    pub definition: DefinitionId,
    pub name: TableName,
    pub locking: Locking,
    pub stores: Vec<StoreId>,
    pub layout: Layout,
    /// A column is known by its name from one definition to the next. A dropped one's is empty.
    pub column_names: Vec<String>,
    /// Those that the server would compare, if the events had them.
    pub lacked_columns: Vec<String>,
    /// Columns were added after the index began, so its hash leaves them out.
    pub has_new_columns: bool,
    /// A cascade into it adds a history row unseen.
    pub is_versioned: bool,
}

impl Description {
    /// `is_carried` tells, by number and name, whether events have a column.
    pub fn new(
        table: &dyn OpenTable,
        locking: Locking,
        is_carried: impl Fn(usize, &str) -> bool,
        hashes_cascaded: bool,
    ) -> Self {
        static TABLES: AtomicU64 = AtomicU64::new(0);
        let (mut columns, column_names) = (table.columns(), table.column_names());
        let mut lacked_columns = Vec::new();
        for (number, cascaded) in table.cascaded_columns().into_iter().enumerate() {
            let (column, name) = (&mut columns[number], &column_names[number]);
            column.cascaded = cascaded;
            if column.compared && !is_carried(number, name) {
                column.compared = false;
                lacked_columns.push(name.clone());
            }
        }
        let is_versioned = table.is_versioned();
        Self {
            id: TABLES.fetch_add(1, Relaxed),
            definition: table.definition(),
            name: table.name(),
            locking,
            stores: table.stores(),
            // No choice of columns could outlast a cascade that adds history rows.
            layout: Layout::new(columns.into_iter(), hashes_cascaded || is_versioned),
            column_names,
            lacked_columns,
            has_new_columns: false,
            is_versioned,
        }
    }

    /// For a later definition of the same rows. `None` if they no longer hash as they did.
    pub fn follow(&self, table: &dyn OpenTable, stores: Vec<StoreId>) -> Option<Self> {
        let (columns, column_names) = (table.columns(), table.column_names());
        let mut unclaimed: HashMap<_, _> = column_names.iter().zip(0..).collect();
        let moves: Vec<_> = self.column_names.iter().map(|name| unclaimed.remove(name)).collect();
        let layout = self.layout.moved(|old| moves[old].map(|new: usize| (new, columns[new])))?;
        let adds_columns = unclaimed.into_values().any(|new| columns[new].compared);
        (table.is_versioned() == self.is_versioned).then(|| Self {
            definition: table.definition(),
            name: table.name(),
            stores,
            layout,
            column_names,
            lacked_columns: self.lacked_columns.clone(),
            has_new_columns: self.has_new_columns || adds_columns,
            ..*self
        })
    }

    /// Whether the hash leaves out columns that may be all that tells rows apart.
    #[inline]
    pub fn may_confuse_rows(&self) -> bool {
        self.has_new_columns || self.layout.cascades() == Cascades::Omitted
    }
}
