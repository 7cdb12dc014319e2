//! A map that knows which entry was stored longest ago.
//!
//! It is made of small nodes, so it never needs a large block of memory, and it can be read one
//! entry at a time while others change it.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

pub struct RecentMap<Key, Value> {
    entries: BTreeMap<Arc<Key>, (u64, Value)>,
    by_age: BTreeMap<u64, Arc<Key>>,
    stores: u64,
}

impl<Key: Ord, Value> RecentMap<Key, Value> {
    pub const EMPTY: Self = Self { entries: BTreeMap::new(), by_age: BTreeMap::new(), stores: 0 };

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn store(&mut self, key: Key, value: Value) {
        self.remove(&key);
        self.stores += 1;
        let key = Arc::new(key);
        self.by_age.insert(self.stores, key.clone());
        self.entries.insert(key, (self.stores, value));
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        let (age, value) = self.entries.remove(key)?;
        self.by_age.remove(&age);
        Some(value)
    }

    pub fn oldest(&self) -> Option<&Value> {
        self.get(self.by_age.first_key_value()?.1)
    }

    pub fn oldest_first(&self) -> impl DoubleEndedIterator<Item = (&Key, &Value)> {
        self.by_age.values().map(|key| (&**key, &self.entries[key].1))
    }

    pub fn remove_oldest(&mut self) -> Option<(Arc<Key>, Value)> {
        let (_, key) = self.by_age.pop_first()?;
        self.entries.remove(&key).map(|(_, value)| (key, value))
    }

    /// The next entry in the order of the keys, or the first.
    pub fn after(&self, key: Option<&Key>) -> Option<(&Arc<Key>, &Value)> {
        let mut rest = self.entries.range::<Key, _>((key.map_or(Unbounded, Excluded), Unbounded));
        rest.next().map(|(key, (_, value))| (key, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn storing_again_makes_an_entry_the_newest() {
        let mut map = RecentMap::EMPTY;
        for (value, key) in ["a", "b", "c", "a"].into_iter().enumerate() {
            map.store(key, value);
        }
        assert_eq!((map.count(), map.oldest()), (3, Some(&1)));
        assert_eq!(map.after(Some(&"a")).map(|(_, value)| *value), Some(1));
        assert_eq!(map.remove(&"b"), Some(1));
        let by_age = std::iter::from_fn(|| map.remove_oldest().map(|(key, _)| *key));
        assert_eq!(by_age.collect::<Vec<_>>(), ["c", "a"]);
    }
}
