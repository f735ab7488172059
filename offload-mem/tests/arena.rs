//! The arena against a plain list of blocks.

use offload_mem::arena::{Allocation, Arena, ArenaError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Step {
    Allocate { size: u64, align: u64 },
    Free(usize),
    TakeIdleChunk,
}

fn step() -> impl Strategy<Value = Step> {
    let size = (0..16u32).prop_flat_map(|bits| 1..=1u64 << bits);
    prop_oneof![
        5 => (size, 0..10u32).prop_map(|(size, bits)| Step::Allocate { size, align: 1 << bits }),
        4 => any::<usize>().prop_map(Step::Free),
        1 => Just(Step::TakeIdleChunk),
    ]
}

/// A chunk's value is its number and size.
type Chunk = (usize, u64);

/// The free runs of every chunk, as chunk, start and end.
fn gaps(arena: &Arena<Chunk>, chunks: &[Chunk], blocks: &[Allocation]) -> Vec<(Chunk, u64, u64)> {
    let mut gaps = Vec::new();
    for chunk in chunks {
        let inside = blocks.iter().filter(|block| arena.chunk(block) == Some(chunk));
        let mut spans: Vec<_> = inside.map(|block| (block.offset(), block.size())).collect();
        spans.sort_unstable();
        let mut start = 0;
        for (offset, size) in spans.into_iter().chain([(chunk.1, 0)]) {
            assert!(offset >= start, "blocks overlap, or pass their chunk's end");
            gaps.push((*chunk, start, offset));
            start = offset + size;
        }
    }
    gaps
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn blocks_never_overlap_and_a_chunk_is_asked_for_only_when_nothing_fits(steps in prop::collection::vec(step(), 1..200)) {
        let (mut arena, mut chunks, mut blocks) = (Arena::new(), Vec::new(), Vec::new());
        for (number, step) in steps.into_iter().enumerate() {
            let free = gaps(&arena, &chunks, &blocks);
            let largest = free.iter().map(|(_, start, end)| end - start).max();
            prop_assert_eq!(arena.largest_free(), largest.unwrap_or(0));
            match step {
                Step::Allocate { size, align } => {
                    let fits = free.iter().any(|(_, start, end)| start.next_multiple_of(align) + size <= *end);
                    let mut result = arena.allocate(size, align);
                    prop_assert_eq!(result.is_ok(), fits);
                    if let Err(ArenaError::NeedsChunk { least, .. }) = result {
                        let chunk = (number, least + number as u64 * 100);
                        arena.add_chunk(chunk, chunk.1)?;
                        chunks.push(chunk);
                        result = arena.allocate(size, align);
                    }
                    let block = result?;
                    prop_assert_eq!((block.size(), block.offset() % align), (size, 0));
                    blocks.push(block);
                }
                Step::Free(_) if blocks.is_empty() => {}
                Step::Free(index) => arena.free(blocks.swap_remove(index % blocks.len())).unwrap(),
                Step::TakeIdleChunk => {
                    let idle: Vec<_> = free.iter().filter(|(chunk, start, end)| end - start == chunk.1).collect();
                    let taken = arena.take_idle_chunk();
                    prop_assert_eq!(taken.is_some(), idle.iter().any(|gap| Some(gap.0) == taken));
                    prop_assert_eq!(taken.is_none(), idle.is_empty());
                    chunks.retain(|chunk| Some(*chunk) != taken);
                }
            }
            prop_assert_eq!(arena.allocated(), blocks.iter().map(Allocation::size).sum::<u64>());
        }
        blocks.into_iter().for_each(|block| arena.free(block).unwrap());
        prop_assert_eq!(std::iter::from_fn(|| arena.take_idle_chunk()).count(), chunks.len());
        prop_assert_eq!(arena.capacity(), 0);
    }
}

#[test]
fn the_smallest_gap_that_fits_is_chosen() {
    let mut arena = Arena::new();
    [5000, 1010, 1020, 990].into_iter().for_each(|size| arena.add_chunk(size, size).unwrap());
    let block = arena.allocate(1000, 1).unwrap();
    assert_eq!(arena.chunk(&block), Some(&1010));
}

#[test]
fn another_arenas_block_is_handed_back() {
    let [mut one, mut two] = [(), ()].map(|()| Arena::new());
    one.add_chunk((), 10).and(two.add_chunk((), 10)).unwrap();
    let (block, _kept) = (one.allocate(10, 1).unwrap(), two.allocate(10, 1).unwrap());
    let block = two.free(block).unwrap_err();
    assert_eq!((two.allocated(), two.chunk(&block)), (10, None));
    one.free(block).unwrap();
}

#[test]
fn extreme_sizes_do_not_wrap() {
    let mut arena = Arena::new();
    assert_eq!(arena.allocate(0, 1), Err(ArenaError::ZeroSize));
    assert_eq!(arena.allocate(1, 3), Err(ArenaError::InvalidAlignment(3)));
    let everything = ArenaError::NeedsChunk { least: u64::MAX, suggested: u64::MAX };
    assert_eq!(arena.allocate(u64::MAX, 1), Err(everything));
    arena.add_chunk((), u64::MAX).unwrap();
    assert_eq!(arena.add_chunk((), 1), Err(ArenaError::Full));
    let _first = arena.allocate(1, 1).unwrap();
    assert!(arena.allocate(1 << 63, 1 << 63).is_err());
    assert_eq!(arena.allocate((1 << 63) - 1, 1 << 63).unwrap().offset(), 1 << 63);
}
