//! The host pool, as the operating system sees it.

use offload_backings::host_pool;
use offload_mem::{Address, AllocError, Contents, PoolOptions};

const MIB: u64 = 1 << 20;

/// # Safety
/// The block is live, its pool is awake, and no other slice of it is in use.
unsafe fn bytes<'a>(block: Address, size: u64) -> &'a mut [u8] {
    let start = std::ptr::with_exposed_provenance_mut(block.0 as usize);
    // SAFETY: the caller guarantees that the bytes are mapped and its own.
    unsafe { std::slice::from_raw_parts_mut(start, size as usize) }
}

/// A field of the kernel's description of the mapping around `address`.
fn mapping_field(Address(address): Address, name: &str) -> String {
    let holds = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|hex| u64::from_str_radix(hex, 16).ok());
        Some((start?..end?).contains(&address))
    };
    let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
    let mut lines = maps.lines().skip_while(|line| holds(line) != Some(true));
    lines.find_map(|line| line.strip_prefix(name)).unwrap().trim().into()
}

#[test]
fn sleep_gives_the_pages_back_and_waking_restores_what_was_saved() {
    let pool = host_pool(PoolOptions::new());
    let blocks = [100, 70_000, 5 * MIB + 1].map(|size| (pool.allocate(size, 1).unwrap(), size));
    // SAFETY: the blocks are live, and the pool is awake.
    blocks.iter().for_each(|&(block, size)| unsafe { bytes(block, size) }.fill(size as u8));

    pool.sleep(Contents::Save).unwrap();
    assert!(blocks.iter().all(|(block, _)| mapping_field(*block, "Rss:") == "0 kB"));
    pool.wake().unwrap();
    for (block, size) in blocks {
        // SAFETY: the block is live, and the pool is awake.
        assert!(unsafe { bytes(block, size) }.iter().all(|byte| *byte == size as u8));
    }
}

#[test]
fn even_one_slab_asks_for_a_huge_page_where_the_kernel_has_them() {
    let pool = host_pool(PoolOptions::new());
    let flags = mapping_field(pool.allocate(MIB, 1).unwrap(), "VmFlags:");
    let has_huge_pages = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
    assert_eq!(flags.split(' ').any(|flag| flag == "hg"), has_huge_pages, "{flags}");
}

#[test]
fn more_than_the_machine_has_is_refused() {
    let pool = host_pool(PoolOptions::new());
    assert!(matches!(pool.allocate(1 << 42, 1), Err(AllocError::OutOfMemory(_))));
    assert_eq!(pool.stats().reserved_bytes, 0);
}
