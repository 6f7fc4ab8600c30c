//! The packed objects that a thread has read most recently, within a fixed amount of memory.

use std::hash::RandomState;
use std::num::NonZeroUsize;

use clru::{CLruCache, CLruCacheConfig, WeightScale};
use gix::odb::pack::data::Offset;

use super::object::Object;

/// The room for each size of object: a few whole delta chains of a tree with thousands of entries.
const CAPACITY: NonZeroUsize = NonZeroUsize::new(12 << 20).unwrap();
/// The largest object that counts as small.
const SMALL: usize = 2048;
/// About what the cache and the allocator spend on an entry.
const OVERHEAD: usize = 160;

/// Which pack, and where in it.
pub(super) type Place = (usize, Offset);

/// Nearly every commit rewrites the large tree that holds the packages, and only now and then the
/// small trees of any one of them. Each size has its own room, or the first would drive out the rest.
pub(super) struct Recent {
    small: CLruCache<Place, Object, RandomState, BySize>,
    large: CLruCache<Place, Object, RandomState, BySize>,
}

impl Recent {
    pub(super) fn new() -> Self {
        let room = || CLruCache::with_config(CLruCacheConfig::new(CAPACITY).with_scale(BySize));
        Self { small: room(), large: room() }
    }

    pub(super) fn get(&mut self, place: Place) -> Option<Object> {
        self.small.get(&place).or_else(|| self.large.get(&place)).cloned()
    }

    pub(super) fn put(&mut self, place: Place, object: &Object) {
        let room = if object.data.len() <= SMALL { &mut self.small } else { &mut self.large };
        // This fails only for an object that is larger than the whole room.
        let _ = room.put_with_weight(place, object.clone());
    }
}

struct BySize;

impl WeightScale<Place, Object> for BySize {
    fn weight(&self, _: &Place, object: &Object) -> usize {
        object.data.len() + OVERHEAD
    }
}
