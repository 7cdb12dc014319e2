use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;

use fastrand::Rng;

use super::*;
use crate::accelerator::row::PLACE_BITS;

fn budget(memory: u64) -> Budget {
    let [memory, disk] = [memory, 1 << 30].map(|it| &*Box::leak(AtomicU64::new(it).into()));
    let budget = Budget::new(memory, disk);
    budget.disk.use_directory(std::env::temp_dir());
    budget
}

fn first_of(model: &BTreeSet<Entry>, from: Entry) -> Option<Position> {
    model.range(from..).next().filter(|it| it.hash == from.hash).map(|it| it.position)
}

#[test]
fn agrees_with_an_ordered_set_wherever_the_entries_lie() {
    for (seed, hashes) in [(1, 1), (2, 40), (3, 3_000), (4, 1 << 30)] {
        let (budget, mut rng) = (budget(16 << 10), Rng::with_seed(seed));
        let (mut store, mut model) = (Store::default(), BTreeSet::new());
        let (mut partitions, mut most_on_disk) = (vec![1, 2, 3], 0);
        for step in 0..8000 {
            let hash = Rng::with_seed(rng.u64(..hashes)).u32(..);
            let entry = Entry { hash, position: rng.u64(..3) << PLACE_BITS | rng.u64(..20_000) };
            let near = model.range(entry..).next().copied().unwrap_or(entry);
            match rng.u32(..4000) {
                0 => store.move_to_memory().unwrap(),
                1..20 => store.move_to_disk(&budget).unwrap(),
                20..24 => _ = store.tidy().unwrap(),
                24 | 25 => {
                    let old = partitions.clone();
                    partitions.remove(rng.usize(..3));
                    partitions.insert(rng.usize(..3), 10 + step);
                    let change = Renumbering::between(&old, &partitions).unwrap();
                    store.renumber(&change).unwrap();
                    model = model.into_iter().filter_map(|it| change.entry(it)).collect();
                }
                26..100 => {
                    if let Some(mut ahead) = store.plan_batch() {
                        ahead.read(&[near.hash]).unwrap();
                        store.take_in(ahead).unwrap();
                    }
                }
                100..104 => {
                    let row = (0..300).map(|at| Entry { hash, position: entry.position + at });
                    row.filter(|&it| model.insert(it)).for_each(|it| store.append(it).unwrap());
                }
                ..2600 if model.insert(entry) => store.insert(&[entry]).unwrap(),
                _ => assert_eq!(store.remove(near, true).unwrap(), model.remove(&near)),
            }
            store.keep_in_shape(|| None, |_, _| true).unwrap();
            for position in [0, entry.position] {
                let expected = first_of(&model, Entry { position, ..near });
                assert_eq!(store.first(near.hash, position), Ok(expected), "{seed}, {step}");
            }
            assert_eq!(store.disk_bytes() as u64, budget.disk.used());
            most_on_disk = most_on_disk.max(store.disk_bytes());
        }
        drop(store);
        assert!(most_on_disk > 0 && budget.disk.used() == 0);
    }
}

#[test]
fn on_disk_it_stays_within_a_sixteenth_of_its_size() {
    const ROWS: u64 = 40_000;
    let budget = budget(ROWS * 14 / 16);
    let entry = |row| Entry { hash: Rng::with_seed(row).u32(..), position: row };
    let mut store = Store::default();
    store.move_to_disk(&budget).unwrap();
    for row in 0..2 * ROWS {
        match row.checked_sub(ROWS) {
            None => store.insert(&[entry(row)]).unwrap(),
            Some(row) => assert_eq!(store.remove(entry(row), true), Ok(true)),
        }
        store.keep_in_shape(|| None, |_, _| true).unwrap();
        assert!(store.bytes() as u64 <= budget.limit(), "{} at {row}", store.bytes());
        assert!(budget.disk.used() <= ROWS * 64);
    }
    store.move_to_disk(&budget).unwrap();
    while store.tidy().unwrap() {}
    assert_eq!(store.len(), 0);
}
