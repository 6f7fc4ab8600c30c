//! Values that many states of a search have in common, and the hashes that tell states apart.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use dispat_core::base::ObjectId;
use foldhash::quality::FixedState;

/// A hash of `value` that is the same in every process.
pub(crate) fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    FixedState::default().hash_one(value)
}

/// The id of an object that is named by its `content`, as git's are.
pub(crate) fn object_id(content: &impl Hash) -> ObjectId {
    let bytes = fingerprint(content).to_be_bytes();
    ObjectId::from(std::array::from_fn(|at| bytes[at % bytes.len()]))
}

/// A value that is copied only when it is changed, and hashed only once between changes.
#[derive(Debug, Default)]
pub(crate) struct Shared<T>(Arc<(T, OnceLock<u64>)>);

impl<T> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new((value, OnceLock::new())))
    }
}

impl<T: Clone> Shared<T> {
    pub(crate) fn edit(&mut self) -> &mut T {
        let (value, hash) = Arc::make_mut(&mut self.0);
        hash.take();
        value
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T: Hash> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(*self.0.1.get_or_init(|| fingerprint(&self.0.0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_one_copy_and_its_hash() {
        let original = Shared::new(vec![1]);
        let before = fingerprint(&original);
        let mut copy = original.clone();
        copy.edit().push(2);
        assert_ne!(fingerprint(&copy), before);
        assert_eq!((&*original, fingerprint(&original)), (&vec![1], before));
        copy.edit().pop();
        assert_eq!(fingerprint(&copy), before);
    }
}
