//! A map that is ordered by address, and quick when each access is near the last.
//!
//! Programs map their data in the order that they allocated it. So entries live in short sorted
//! runs, a B-tree finds the run, and the last run that was used is tried first.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use slab::Slab;

use crate::address::HostAddr;

const RUN: usize = 32;

#[derive(Debug)]
pub(super) struct Ordered {
    /// Together they cover every address. Only the first can be empty.
    runs: Slab<Run>,
    by_low: BTreeMap<HostAddr, usize>,
    recent: AtomicUsize,
}

#[derive(Debug)]
struct Run {
    /// It is for the keys from `low` to `high`, both included.
    low: HostAddr,
    high: HostAddr,
    previous: Option<usize>,
    next: Option<usize>,
    len: usize,
    keys: [HostAddr; RUN],
    values: [u32; RUN],
}

impl Run {
    fn new(low: HostAddr, high: HostAddr, previous: Option<usize>, next: Option<usize>) -> Self {
        Self { low, high, previous, next, len: 0, keys: [HostAddr::NULL; _], values: [0; _] }
    }

    /// How many keys are less than `key`.
    #[inline]
    fn rank(&self, key: HostAddr) -> usize {
        match &self.keys[..self.len] {
            [.., last] if *last < key => self.len,
            [first, ..] if key <= *first => 0,
            keys => keys.partition_point(|&each| each < key),
        }
    }

    #[inline]
    fn position(&self, key: HostAddr) -> Option<usize> {
        Some(self.rank(key)).filter(|&at| at < self.len && self.keys[at] == key)
    }
}

impl Default for Ordered {
    fn default() -> Self {
        let mut runs = Slab::new();
        let first = runs.insert(Run::new(HostAddr::NULL, HostAddr::new(usize::MAX), None, None));
        Self { runs, by_low: [(HostAddr::NULL, first)].into(), recent: first.into() }
    }
}

impl Ordered {
    /// Whether `key` is in the run that was used last.
    #[inline]
    pub fn is_near(&self, key: HostAddr) -> bool {
        self.recent_run(key).is_some()
    }

    #[inline]
    fn recent_run(&self, key: HostAddr) -> Option<usize> {
        let recent = self.recent.load(Relaxed);
        self.runs.get(recent).filter(|run| (run.low..=run.high).contains(&key)).and(Some(recent))
    }

    #[inline]
    fn run_for(&self, key: HostAddr) -> usize {
        self.recent_run(key).unwrap_or_else(|| self.search(key))
    }

    fn search(&self, key: HostAddr) -> usize {
        let (_, &found) =
            self.by_low.range(..=key).next_back().expect("the first run starts at zero");
        self.recent.store(found, Relaxed);
        found
    }

    #[inline]
    pub fn get(&self, key: HostAddr) -> Option<u32> {
        let run = &self.runs[self.run_for(key)];
        run.position(key).map(|at| run.values[at])
    }

    /// The entry with the greatest key that is less than `key`.
    #[inline]
    pub fn before(&self, key: HostAddr) -> Option<u32> {
        let run = &self.runs[self.run_for(key)];
        match run.rank(key) {
            0 => {
                let previous = &self.runs[run.previous?];
                previous.values[..previous.len].last().copied()
            }
            rank => Some(run.values[rank - 1]),
        }
    }

    /// The entries from `key` on, in order.
    pub fn from(&self, key: HostAddr) -> impl Iterator<Item = (HostAddr, u32)> {
        let mut run = &self.runs[self.run_for(key)];
        let mut at = run.rank(key);
        std::iter::from_fn(move || {
            if at == run.len {
                (run, at) = (&self.runs[run.next?], 0);
            }
            at += 1;
            Some((run.keys[at - 1], run.values[at - 1]))
        })
    }

    /// `key` is not in the map.
    #[inline]
    pub fn insert(&mut self, key: HostAddr, value: u32) {
        let mut id = self.run_for(key);
        if self.runs[id].len == RUN {
            self.split(id, key);
            id = self.run_for(key);
        }
        let run = &mut self.runs[id];
        let at = run.rank(key);
        if at < run.len {
            run.keys.copy_within(at..run.len, at + 1);
            run.values.copy_within(at..run.len, at + 1);
        }
        (run.keys[at], run.values[at]) = (key, value);
        run.len += 1;
    }

    /// Makes room for `key`. Keys that only rise, or only fall, leave full runs behind them.
    fn split(&mut self, id: usize, key: HostAddr) {
        let new_id = self.runs.vacant_key();
        let old = &mut self.runs[id];
        let kept = match old.rank(key) {
            0 => 1,
            RUN => RUN - 1,
            _ => RUN / 2,
        };
        let mut new = Run::new(old.keys[kept], old.high, Some(id), old.next);
        new.len = RUN - kept;
        new.keys[..new.len].copy_from_slice(&old.keys[kept..]);
        new.values[..new.len].copy_from_slice(&old.values[kept..]);
        (old.len, old.high, old.next) = (kept, new.low.wrapping_sub(1), Some(new_id));
        if let Some(next) = new.next {
            self.runs[next].previous = Some(new_id);
        }
        self.by_low.insert(new.low, new_id);
        self.runs.insert(new);
    }

    #[inline]
    pub fn remove(&mut self, key: HostAddr) {
        let id = self.run_for(key);
        let run = &mut self.runs[id];
        let Some(at) = run.position(key) else { return };
        run.keys.copy_within(at + 1..run.len, at);
        run.values.copy_within(at + 1..run.len, at);
        run.len -= 1;
        if let (0, Some(previous)) = (run.len, run.previous) {
            let Run { low, high, next, .. } = self.runs.remove(id);
            self.by_low.remove(&low);
            (self.runs[previous].high, self.runs[previous].next) = (high, next);
            if let Some(next) = next {
                self.runs[next].previous = Some(previous);
                *self.recent.get_mut() = next;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// Each sweep adds or removes a run of keys, upwards or downwards.
        #[test]
        fn it_agrees_with_a_plain_tree(
            sweeps in prop::collection::vec((0..400_usize, 1..120_usize, any::<[bool; 2]>()), 1..24)
        ) {
            let (mut map, mut model) = (Ordered::default(), BTreeMap::new());
            for (start, len, [adds, rises]) in sweeps {
                for step in 0..len {
                    let key = HostAddr::new(2 * if rises { start + step } else { start + len - step });
                    if !adds {
                        map.remove(key);
                        model.remove(&key);
                    } else if model.insert(key, key.get() as u32).is_none() {
                        map.insert(key, key.get() as u32);
                    }
                }
                for key in (0..1100).step_by(7).map(HostAddr::new) {
                    prop_assert_eq!(map.get(key), model.get(&key).copied());
                    prop_assert_eq!(map.before(key), model.range(..key).next_back().map(|(_, v)| *v));
                    prop_assert!(map.from(key).take(40).eq(model.range(key..).take(40).map(|(k, v)| (*k, *v))));
                }
            }
        }
    }
}
