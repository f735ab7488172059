//! The address ranges that a context's pools hold, for a context that wants every address to be unique.

use offload_hal::{Device, Error, Memory, Result, lock};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// From each range's first byte to its last.
#[derive(Debug, Default)]
pub(super) struct Claims(Mutex<BTreeMap<u64, u64>>);

/// The device's addresses, and the CPU's if they differ.
fn ranges(memory: Memory) -> impl Iterator<Item = (u64, u64)> + Clone {
    let mapping = memory.host.map(|host| host.as_ptr().addr() as u64);
    let firsts = [Some(memory.address.0), mapping.filter(|first| *first != memory.address.0)];
    firsts.into_iter().flatten().map(move |first| (first, first.saturating_add(memory.size - 1)))
}

impl Claims {
    /// On a collision, it gives how far the other range reaches past this one.
    fn claim(&self, memory: Memory) -> Result<(), u64> {
        let mut all = lock(&self.0);
        for (first, last) in ranges(memory) {
            if let Some((_, other)) = all.range(..=last).next_back().filter(|it| *it.1 >= first) {
                return Err(other.saturating_sub(last));
            }
        }
        all.extend(ranges(memory));
        Ok(())
    }

    pub(super) fn release(&self, memory: Memory) {
        let mut all = lock(&self.0);
        for (first, _) in ranges(memory) {
            all.remove(&first);
        }
    }

    /// Obtains memory that collides with none. What collides is held meanwhile, so that the driver
    /// offers other addresses.
    pub(super) fn obtain(
        &self,
        device: &dyn Device,
        size: u64,
        obtain: impl Fn(&dyn Device, u64) -> Result<Memory>,
        give_back: impl Fn(&dyn Device, Memory) -> Result<()>,
    ) -> Result<Memory> {
        let mut aside = Vec::new();
        let found = loop {
            match obtain(device, size).map(|memory| (memory, self.claim(memory))) {
                Ok((memory, Ok(()))) => break Ok(memory),
                Ok((memory, Err(rest))) => {
                    aside.push(memory);
                    // One large allocation steps over a long range. If it fails, the loop gets
                    // there in small steps.
                    let filler = (rest > size).then(|| obtain(device, rest / size * size));
                    aside.extend(filler.and_then(Result::ok));
                }
                Err(error) => break Err(error),
            }
        };
        match (found, Error::collect(aside.into_iter().map(|memory| give_back(device, memory)))) {
            (Ok(memory), Err(error)) => {
                self.release(memory);
                Err(error.with_cleanup(give_back(device, memory)))
            }
            (found, cleanup) => found.map_err(|error| error.with_cleanup(cleanup)),
        }
    }
}
