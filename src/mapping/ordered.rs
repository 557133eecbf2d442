//! A map that is ordered by address.

use std::collections::BTreeMap;

use crate::address::HostAddr;

#[derive(Debug)]
pub(super) struct Ordered<V>(BTreeMap<HostAddr, V>);

impl<V> Default for Ordered<V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<V: Copy> Ordered<V> {
    pub fn get(&self, key: HostAddr) -> Option<V> {
        self.0.get(&key).copied()
    }

    /// The entry with the greatest key that is less than `key`.
    pub fn before(&self, key: HostAddr) -> Option<V> {
        self.0.range(..key).next_back().map(|(_, value)| *value)
    }

    /// The entries from `key` on, in order.
    pub fn from(&self, key: HostAddr) -> impl Iterator<Item = (HostAddr, V)> {
        self.0.range(key..).map(|(key, value)| (*key, *value))
    }

    /// `key` is not in the map.
    pub fn insert(&mut self, key: HostAddr, value: V) {
        self.0.insert(key, value);
    }

    pub fn remove(&mut self, key: HostAddr) {
        self.0.remove(&key);
    }
}
