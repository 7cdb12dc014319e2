//! The value of a system variable that holds a list.

use std::sync::{Arc, RwLock};

use once_cell::sync::Lazy;

use crate::patterns::PatternList;
use crate::sync::{read, write};

pub struct ListSetting(Lazy<RwLock<Arc<PatternList>>>);

impl ListSetting {
    pub const fn empty() -> Self {
        Self(Lazy::new(RwLock::default))
    }

    pub fn get(&self) -> Arc<PatternList> {
        read(&self.0).clone()
    }

    pub fn set(&self, list: PatternList) {
        *write(&self.0) = Arc::new(list);
    }
}
