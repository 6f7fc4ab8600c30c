//! Sets of numbered things, one bit each.
//!
//! The planner asks its questions for all packages at once ("for which of these is this commit
//! live?"), so a commit costs a few machine words however many packages it reaches.

use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use fixedbitset::FixedBitSet;

use crate::model::workspace::PackageId;

pub(super) type PackageSet = Set<PackageId>;

/// Something that is one of a known number of its kind.
pub(super) trait Numbered: Copy {
    fn from_number(number: usize) -> Self;
    fn number(self) -> usize;
}

impl Numbered for usize {
    fn from_number(number: usize) -> Self {
        number
    }

    fn number(self) -> usize {
        self
    }
}

impl Numbered for PackageId {
    fn from_number(number: usize) -> Self {
        Self(number)
    }

    fn number(self) -> usize {
        self.0
    }
}

/// Some out of a fixed count. `&`, `|` and `-` combine two sets made with the same count.
#[derive(Debug, Clone)]
pub(super) struct Set<T>(FixedBitSet, PhantomData<T>);

impl<T: Numbered> Set<T> {
    pub(super) fn empty(count: usize) -> Self {
        Self(FixedBitSet::with_capacity(count), PhantomData)
    }

    pub(super) fn full(count: usize) -> Self {
        let mut set = Self::empty(count);
        set.0.insert_range(..);
        set
    }

    pub(super) fn of(count: usize, members: impl IntoIterator<Item = T>) -> Self {
        let mut set = Self::empty(count);
        set.0.extend(members.into_iter().map(T::number));
        set
    }

    /// Adds `member`, and tells whether it is new.
    pub(super) fn insert(&mut self, member: T) -> bool {
        !self.0.put(member.number())
    }

    /// Adds `members`, and returns those that are new.
    pub(super) fn insert_all(&mut self, members: &Self) -> Self {
        let new = members - self;
        *self |= members;
        new
    }

    pub(super) fn contains(&self, member: T) -> bool {
        self.0.contains(member.number())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    pub(super) fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    pub(super) fn is_subset(&self, other: &Self) -> bool {
        self.0.is_subset(&other.0)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        !self.0.is_disjoint(&other.0)
    }

    pub(super) fn into_bits(self) -> FixedBitSet {
        self.0
    }

    /// The members, lowest number first.
    pub(super) fn iter(&self) -> impl Iterator<Item = T> {
        self.0.ones().map(T::from_number)
    }

    /// All that are not members.
    pub(super) fn absent(&self) -> impl Iterator<Item = T> {
        self.0.zeroes().map(T::from_number)
    }
}

impl<T> BitOrAssign<&Self> for Set<T> {
    fn bitor_assign(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }
}

/// An owned left side is changed in place, and a borrowed one is copied.
macro_rules! operators {
    ($($operator:ident::$method:ident => $in_place:ident,)*) => {$(
        impl<T> $operator<&Set<T>> for Set<T> {
            type Output = Set<T>;

            fn $method(mut self, other: &Set<T>) -> Set<T> {
                self.0.$in_place(&other.0);
                self
            }
        }

        impl<T: Clone> $operator<&Set<T>> for &Set<T> {
            type Output = Set<T>;

            fn $method(self, other: &Set<T>) -> Set<T> {
                self.clone().$method(other)
            }
        }
    )*};
}

operators! {
    BitAnd::bitand => intersect_with,
    BitOr::bitor => union_with,
    Sub::sub => difference_with,
}
