//! Collections in a host pool.

use allocator_api2::alloc::{Allocator, Layout};
use allocator_api2::boxed::Box;
use allocator_api2::vec::Vec;
use offload_backings::HostAllocator;
use offload_mem::PoolOptions;

#[test]
fn collections_grow_outlive_their_handle_and_give_everything_back() {
    #[repr(align(8192))]
    struct Aligned(u8);

    let allocator = HostAllocator::default();
    let mut numbers = Vec::new_in(allocator.clone());
    (0..1_000_000u32).for_each(|number| numbers.push(number));
    let aligned = Box::new_in(Aligned(3), &allocator);
    assert!((&raw const *aligned).addr().is_multiple_of(8192) && aligned.0 == 3);
    assert_eq!(allocator.stats().live_blocks, 2);

    drop(aligned);
    drop(allocator);
    assert!(numbers.iter().copied().eq(0..1_000_000));
    let allocator = numbers.allocator().clone();
    drop(numbers);
    allocator.trim().unwrap();
    assert_eq!(allocator.stats().reserved_bytes, 0);
}

#[test]
fn a_request_past_the_budget_is_an_error_and_an_empty_one_is_not() {
    let allocator = HostAllocator::new(PoolOptions::new().budget(4 << 20));
    assert!(Vec::<u8, _>::new_in(&allocator).try_reserve(5 << 20).is_err());
    assert!(allocator.allocate(Layout::new::<()>()).unwrap().is_empty());
    drop(Box::new_in((), &allocator));
    drop(Vec::<u32, _>::new_in(&allocator).into_boxed_slice());
    assert_eq!(allocator.stats().live_blocks, 0);
}
