//! Vector clocks that share their structure.
//!
//! A launch may have millions of threads, and a lock passes what each knows on to the next. So a
//! clock is an immutable trie: copying one is free, and joining two costs only their differences.

use std::rc::Rc;

/// A moment of a launch. See [`Order`](super::Order).
pub(super) type Tick = u32;

/// For each key, the tick before which its accesses are known to have happened.
#[derive(Clone, Default)]
pub(crate) struct Clock(Option<Rc<Node>>);

/// A node holds the keys that agree with `prefix` above `bit`.
struct Node {
    prefix: u64,
    /// The bit that tells its children apart. A leaf has none, and its prefix is its key.
    bit: u64,
    content: Content,
}

enum Content {
    Leaf(Tick),
    Branch([Rc<Node>; 2]),
}

/// The bits above `bit`, or all for a leaf.
fn above(bit: u64) -> u64 {
    !(bit | bit.saturating_sub(1))
}

impl Node {
    fn covers(&self, other: &Self) -> bool {
        self.bit >= other.bit && other.prefix & above(self.bit) == self.prefix
    }

    fn side(&self, key: u64) -> usize {
        usize::from(key & self.bit != 0)
    }

    fn has_children(&self, children: &[Rc<Self>; 2]) -> bool {
        matches!(&self.content, Content::Branch(own) if own.iter().zip(children).all(|(a, b)| Rc::ptr_eq(a, b)))
    }
}

/// Gives one of its arguments wherever that is the answer, which keeps later joins short.
fn join(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    if a.bit < b.bit {
        return join(b, a);
    }
    if !a.covers(b) {
        let bit = 1 << (a.prefix ^ b.prefix).ilog2();
        let children = if a.prefix & bit == 0 { [a, b] } else { [b, a] };
        let content = Content::Branch(children.map(Rc::clone));
        return Rc::new(Node { prefix: a.prefix & above(bit), bit, content });
    }
    let children = match (&a.content, &b.content) {
        (Content::Leaf(own), Content::Leaf(other)) if own < other => return b.clone(),
        (Content::Leaf(_), _) => return a.clone(),
        (Content::Branch(own), Content::Branch(other)) if a.bit == b.bit => {
            [join(&own[0], &other[0]), join(&own[1], &other[1])]
        }
        (Content::Branch(own), _) => {
            let (mut children, side) = (own.clone(), a.side(b.prefix));
            children[side] = join(&own[side], b);
            children
        }
    };
    match [a, b].into_iter().find(|node| node.has_children(&children)) {
        Some(same) => same.clone(),
        None => Rc::new(Node { prefix: a.prefix, bit: a.bit, content: Content::Branch(children) }),
    }
}

impl Clock {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Zero for a key that it lacks.
    pub(super) fn get(&self, key: u64) -> Tick {
        let Some(mut node) = self.0.as_ref() else { return 0 };
        loop {
            match &node.content {
                Content::Leaf(tick) => return if node.prefix == key { *tick } else { 0 },
                Content::Branch(children) => node = &children[node.side(key)],
            }
        }
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| join(own, other)));
        }
    }

    pub(super) fn raise(&mut self, key: u64, tick: Tick) {
        self.join(&Self(Some(Rc::new(Node { prefix: key, bit: 0, content: Content::Leaf(tick) }))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[test]
    fn clocks_agree_with_plain_maps() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = Vec::from_iter((0..40).map(|_| random.u64(..) >> random.u32(..64)));
        let mut clocks = vec![(Clock::default(), BTreeMap::<u64, Tick>::new()); 6];
        for _ in 0..2000 {
            let (other, expected) = clocks[random.usize(..6)].clone();
            let (clock, map) = &mut clocks[random.usize(..6)];
            let (key, tick) = (keys[random.usize(..40)], random.u32(..));
            clock.raise(key, tick);
            let joins = random.u8(..8) == 0;
            if joins {
                clock.join(&other);
            }
            for (key, tick) in expected.into_iter().filter(|_| joins).chain([(key, tick)]) {
                map.entry(key).and_modify(|own| *own = tick.max(*own)).or_insert(tick);
            }
            assert!(keys.iter().all(|key| clock.get(*key) == *map.get(key).unwrap_or(&0)));
        }
    }
}
