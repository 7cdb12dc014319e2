//! How positions change when partitions are added, dropped, emptied or exchanged.

use foldhash::HashMap;

use super::row::{END, Entry, NO_STORE, PLACE_BITS, Position, StoreId};

const PLACE: Position = (1 << PLACE_BITS) - 1;

/// It keeps the order of the positions that it keeps.
#[derive(Clone, Debug)]
pub struct Renumbering {
    /// For each old partition. `None` if its rows have left the table.
    new_numbers: Vec<Option<u64>>,
    new_count: u64,
}

impl Renumbering {
    /// `None` if partitions have changed their order.
    pub fn between(old: &[StoreId], new: &[StoreId]) -> Option<Self> {
        let numbers: HashMap<_, _> = new.iter().zip(0..).collect();
        let find = |store| numbers.get(store).copied().filter(|_| *store != NO_STORE);
        let new_numbers: Vec<_> = old.iter().map(find).collect();
        let is_in_order = new_numbers.iter().flatten().is_sorted();
        is_in_order.then_some(Self { new_numbers, new_count: new.len() as u64 })
    }

    pub fn then(&self, later: &Self) -> Self {
        let follow = |number: &Option<u64>| later.new_numbers[(*number)? as usize];
        Self { new_numbers: self.new_numbers.iter().map(follow).collect(), ..*later }
    }

    pub fn keeps_positions(&self) -> bool {
        self.new_numbers.iter().zip(0..).all(|(&new, old)| new == Some(old))
    }

    pub fn adds_partitions(&self) -> bool {
        (self.kept().count() as u64) < self.new_count
    }

    #[inline]
    pub fn entry(&self, Entry { hash, position }: Entry) -> Option<Entry> {
        let number = (*self.new_numbers.get((position >> PLACE_BITS) as usize)?)?;
        Some(Entry { hash, position: number << PLACE_BITS | position & PLACE })
    }

    /// The lowest old position that becomes `new` or a later one.
    pub fn old_position_from(&self, new: Position) -> Position {
        let found = self.kept().find(|&(_, start)| start | PLACE >= new);
        found.map_or(END, |(old_start, start)| old_start + new.saturating_sub(start))
    }

    /// What becomes of the old positions from `start` to `end`.
    pub fn spans(
        &self,
        (start, end): (Position, Position),
    ) -> impl Iterator<Item = (Position, Position)> {
        self.kept().filter_map(move |(old, new)| {
            let (from, to) = (start.max(old), end.min(old + PLACE + 1));
            (from < to).then(|| (from - old + new, to - old + new))
        })
    }

    /// No row lies here or later.
    pub fn new_end(&self) -> Position {
        self.new_count << PLACE_BITS
    }

    /// Where each kept partition began, and begins now.
    fn kept(&self) -> impl Iterator<Item = (Position, Position)> {
        let numbers = (0..).zip(&self.new_numbers);
        numbers.filter_map(|(old, &new): (u64, _)| Some((old << PLACE_BITS, new? << PLACE_BITS)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(partition: u64, place: u64) -> Position {
        partition << PLACE_BITS | place
    }

    #[test]
    fn kept_partitions_move_and_keep_their_order() {
        let change = Renumbering::between(&[1, 2, NO_STORE, 4], &[2, 5, 4]).unwrap();
        let moved = |position| change.entry(Entry { hash: 0, position }).map(|it| it.position);
        let expected = [None, Some(at(0, 7)), None, Some(at(2, 7))];
        assert_eq!([0, 1, 2, 3].map(|partition| moved(at(partition, 7))), expected);
        let origins = [at(0, 7), at(1, 7), at(3, 0)].map(|it| change.old_position_from(it));
        assert_eq!(origins, [at(1, 7), at(3, 0), END]);
        let spans: Vec<_> = change.spans((5, at(3, 9))).collect();
        assert_eq!(spans, [(0, at(1, 0)), (at(2, 0), at(2, 9))]);
        assert!(change.adds_partitions() && !change.keeps_positions());
        assert!(Renumbering::between(&[1, 2], &[2, 1]).is_none());
    }
}
