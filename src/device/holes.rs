//! The unused ranges of some device memory: best fit, with neighbours merged.

#![forbid(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};

use crate::address::{DeviceAddr, DeviceRange};

#[derive(Default)]
pub(crate) struct Holes {
    by_start: BTreeMap<DeviceAddr, DeviceRange>,
    by_len: BTreeSet<(usize, DeviceAddr)>,
}

impl Holes {
    pub fn take(&mut self, len: usize, align: usize) -> Option<DeviceAddr> {
        let (hole, taken) =
            self.by_len.range((len, DeviceAddr::NULL)..).find_map(|&(room, start)| {
                let hole = DeviceRange::new(start, room);
                let taken =
                    DeviceRange::new(DeviceAddr::new(start.get().next_multiple_of(align)), len);
                hole.encloses(taken).then_some((hole, taken))
            })?;
        self.remove(hole);
        self.insert(DeviceRange::between(hole.start(), taken.start()));
        self.insert(DeviceRange::between(taken.end(), hole.end()));
        Some(taken.start())
    }

    /// Returns the hole that `range` has become part of, which never reaches outside `bounds`.
    pub fn give(&mut self, range: DeviceRange, bounds: DeviceRange) -> DeviceRange {
        let before = self.by_start.range(bounds.start()..range.start()).next_back();
        let before = before.map(|(_, &hole)| hole).filter(|hole| hole.end() == range.start());
        let after = self.by_start.get(&range.end()).copied().filter(|&hole| bounds.encloses(hole));
        let merged = before.into_iter().chain(after).fold(range, |merged, neighbour| {
            self.remove(neighbour);
            merged.hull(neighbour)
        });
        self.insert(merged);
        merged
    }

    pub fn remove(&mut self, hole: DeviceRange) {
        self.by_start.remove(&hole.start());
        self.by_len.remove(&(hole.len(), hole.start()));
    }

    fn insert(&mut self, hole: DeviceRange) {
        if !hole.is_empty() {
            self.by_start.insert(hole.start(), hole);
            self.by_len.insert((hole.len(), hole.start()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(start: usize, len: usize) -> DeviceRange {
        DeviceRange::new(DeviceAddr::new(start), len)
    }

    #[test]
    fn the_smallest_hole_that_fits_when_aligned_is_taken() {
        let (mut holes, bounds) = (Holes::default(), range(0, 1000));
        for hole in [range(10, 20), range(100, 40), range(200, 300)] {
            holes.give(hole, bounds);
        }
        assert_eq!(holes.take(20, 16), Some(DeviceAddr::new(112)));
        assert_eq!(holes.take(12, 1), Some(DeviceAddr::new(100)));
        assert_eq!(holes.take(301, 1), None);
    }

    #[test]
    fn neighbours_merge_only_within_their_bounds() {
        let (mut holes, bounds) = (Holes::default(), range(100, 100));
        holes.give(range(0, 100), range(0, 100));
        holes.give(range(200, 100), range(200, 100));
        assert_eq!(holes.give(range(100, 10), bounds), range(100, 10));
        assert_eq!(holes.give(range(150, 50), bounds), range(150, 50));
        assert_eq!(holes.give(range(110, 40), bounds), bounds);
        assert_eq!(holes.take(101, 1), None);
    }
}
