//! What the tests of the policy share.

use offload_mem::{Address, CountingBacking, Pool, PoolOptions};

pub const MIB: u64 = 1 << 20;

/// A pool on chunks, and one on virtual memory.
pub fn both(options: PoolOptions) -> [Pool; 2] {
    [
        Pool::with_chunks(CountingBacking::new(), options),
        Pool::with_virtual_memory(CountingBacking::new(), options),
    ]
}

/// Like training on batches of varying length: activations pile up between temporaries, and then
/// go in reverse. Every call makes the same requests, and frees all that it allocates.
pub fn training_steps(
    steps: u64,
    mut allocate: impl FnMut(u64) -> Address,
    mut free: impl FnMut(Address),
) {
    let weights = Vec::from_iter((1..=24).map(|layer| allocate(layer % 5 * MIB + 3000)));
    for step in 0..steps {
        let tokens = 300 + step * 7919 % 700;
        let mut kept = Vec::new();
        for width in [4, 1024, 3072, 256, 12_288, 600].into_iter().cycle().take(96) {
            let temporary = allocate(tokens * width * 3);
            kept.push(allocate(tokens * width));
            free(temporary);
        }
        for (layer, activation) in kept.into_iter().enumerate().rev() {
            let gradient = allocate(tokens * 1024 * (1 + layer as u64 % 4));
            free(activation);
            free(gradient);
        }
    }
    weights.into_iter().for_each(free);
}
