//! The model's table, as a thread that has it open sees it.

use crate::accelerator::layout::{Bits, Column, Storage};
use crate::accelerator::open_table::{OpenTable, Writers};
use crate::accelerator::row::{DefinitionId, StoreId};
use crate::table_name::TableName;

pub const STORE: StoreId = 7;

#[derive(Clone, Copy, Default)]
pub struct Definition {
    pub id: DefinitionId,
    pub estimated_rows: u64,
    pub writers: Writers,
}

impl OpenTable for Definition {
    fn definition(&self) -> DefinitionId {
        self.id
    }

    fn name(&self) -> TableName {
        TableName::new("test", format!("t{}", self.id / 3))
    }

    fn stores(&self) -> Vec<StoreId> {
        vec![STORE]
    }

    fn columns(&self) -> Vec<Column> {
        let (storage, null) = (Storage::Fixed { length: 1 }, Bits::default());
        let column = |offset| Column {
            offset,
            storage,
            null,
            high_bits: null,
            compared: true,
            cascaded: false,
        };
        vec![column(0), column(1)]
    }

    fn column_names(&self) -> Vec<String> {
        vec!["key".into(), "value".into()]
    }

    fn key_columns(&self) -> Vec<usize> {
        Vec::new()
    }

    fn cascaded_columns(&self) -> Vec<bool> {
        vec![false; 2]
    }

    fn is_versioned(&self) -> bool {
        false
    }

    fn estimate_rows(&mut self) -> u64 {
        self.estimated_rows
    }

    fn writers(&self) -> Writers {
        self.writers
    }
}
