//! Races on purpose, to show that ThreadSanitizer is looking.

use std::hint::black_box;

fn main() {
    let mut word = 0u64;
    let address = (&raw mut word).expose_provenance();
    // SAFETY: `word` outlives both writes. They race on purpose, and nothing reads the result.
    let write =
        move || unsafe { *std::ptr::with_exposed_provenance_mut(black_box(address)) = 1u64 };
    let other = std::thread::spawn(write);
    std::thread::sleep(std::time::Duration::from_millis(50));
    write();
    other.join().unwrap();
}
