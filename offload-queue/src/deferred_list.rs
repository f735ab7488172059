//! Values that wait for a counter.

use std::collections::VecDeque;

/// Holds each value until a completion counter reaches the value's own number.
#[derive(Debug)]
pub struct DeferredList<T> {
    /// Sorted by number.
    entries: VecDeque<(u64, T)>,
}

impl<T> Default for DeferredList<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> DeferredList<T> {
    /// An empty list.
    pub const fn new() -> Self {
        Self { entries: VecDeque::new() }
    }

    /// Holds `value` until the counter reaches `until`. Numbers may come in any order.
    #[inline]
    pub fn push(&mut self, until: u64, value: T) {
        if self.entries.back().is_none_or(|(newest, _)| *newest <= until) {
            return self.entries.push_back((until, value));
        }
        let position = self.entries.partition_point(|(number, _)| *number <= until);
        self.entries.insert(position, (until, value));
    }

    /// Yields the values whose number is `completed` or less, oldest first. Those that the iterator
    /// does not reach stay in the list.
    #[inline]
    pub fn reclaim(&mut self, completed: u64) -> impl Iterator<Item = T> {
        let next = move || self.entries.pop_front_if(|(until, _)| *until <= completed);
        std::iter::from_fn(next).map(|(_, value)| value)
    }

    /// The values with their numbers, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.entries.iter().map(|(until, value)| (*until, value))
    }

    /// The lowest number that a value waits for.
    pub fn oldest(&self) -> Option<u64> {
        self.entries.front().map(|(until, _)| *until)
    }

    /// How many values wait.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no value waits.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_pushed_late_with_an_early_number_is_not_held_back() {
        let mut list = DeferredList::new();
        [(9, 'a'), (2, 'b'), (5, 'c'), (2, 'd')].into_iter().for_each(|(n, v)| list.push(n, v));
        assert_eq!(list.reclaim(1).count(), 0);
        assert_eq!(list.reclaim(5).collect::<String>(), "bdc");
        assert_eq!((list.len(), list.oldest()), (1, Some(9)));
    }
}
