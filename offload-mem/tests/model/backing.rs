//! An awkward backing that two pools share: it packs chunks at any alignment and any address, reuses
//! addresses, refuses partial unmaps, and fails on a schedule.

use offload_mem::arena::SLAB_BYTES;
use offload_mem::{
    Address, BackingError, Chunk, ChunkBacking, Counters, SyncPoint, VirtualBacking,
};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

pub const STREAMS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    None,
    Full,
    Broken,
}

#[derive(Default)]
pub struct Driver {
    /// Where addresses start. They go up to 2⁶⁴.
    pub origin: u64,
    pub faults: VecDeque<Fault>,
    pub failures: u64,
    /// Chunks and ranges: start to size.
    pub addresses: BTreeMap<u64, u64>,
    /// Chunks and extents: start to size and owner.
    pub memory: BTreeMap<u64, (u64, u64)>,
    /// A number that stands for the bytes of each extent. Every mapping starts with a new one.
    pub contents: BTreeMap<u64, u64>,
    pub mappings: u64,
    pub submitted: [u64; STREAMS],
    pub completed: [u64; STREAMS],
}

#[derive(Clone)]
pub struct Client {
    pub driver: Arc<Mutex<Driver>>,
    pub owner: u64,
}

impl Driver {
    pub fn held_by(&self, owner: u64) -> u64 {
        self.memory.values().filter(|(_, holder)| *holder == owner).map(|(size, _)| size).sum()
    }

    /// Whether every byte of the range is memory of `owner`.
    pub fn backs(&self, owner: u64, Address(start): Address, size: u64) -> bool {
        let (mut next, last) = (start, start + (size.max(1) - 1));
        while let Some((first, &(length, holder))) = self.memory.range(..=next).next_back() {
            let end = first + (length - 1);
            if holder != owner || end < next || end >= last {
                return holder == owner && end >= last;
            }
            next = end + 1;
        }
        false
    }

    fn next_fault(&mut self) -> Result<(), BackingError> {
        let fault = self.faults.pop_front().unwrap_or(Fault::None);
        self.failures += u64::from(fault != Fault::None);
        match fault {
            Fault::None => Ok(()),
            Fault::Full => Err(BackingError::OutOfMemory),
            Fault::Broken => Err(BackingError::Failed("broken".into())),
        }
    }

    fn first_fit(&mut self, size: u64, align: u64) -> Result<Chunk, BackingError> {
        let (size, align) = (u128::from(size), u128::from(align));
        let mut start = u128::from(self.origin).next_multiple_of(align);
        for (&first, &length) in &self.addresses {
            if start + size > first.into() {
                start = start.max((u128::from(first) + u128::from(length)).next_multiple_of(align));
            }
        }
        if start + size > 1 << 64 {
            self.failures += 1;
            return Err(BackingError::OutOfMemory);
        }
        self.addresses.insert(start as u64, size as u64);
        Ok(Chunk { handle: !(start as u64), ..Chunk::new(Address(start as u64), size as u64) })
    }

    /// Takes effect even when it then reports a failure.
    fn give_back(&mut self, start: u64, size: u64, owner: u64) -> Result<(), BackingError> {
        // A panic here would be taken for a failure of the backing, so it poisons the lock too.
        assert_eq!(self.memory.remove(&start), Some((size, owner)), "not one whole piece");
        self.next_fault()
    }
}

impl ChunkBacking for Client {
    fn allocate(&self, size: u64, _align: u64) -> Result<Chunk, BackingError> {
        let mut driver = self.driver.lock().unwrap();
        let chunk = driver.next_fault().and_then(|()| driver.first_fit(size, 1))?;
        driver.memory.insert(chunk.address.0, (size, self.owner));
        Ok(chunk)
    }

    fn free(&self, chunk: Chunk) -> Result<(), BackingError> {
        let mut driver = self.driver.lock().unwrap();
        driver.addresses.remove(&chunk.address.0);
        driver.give_back(chunk.address.0, chunk.size, self.owner)
    }
}

impl VirtualBacking for Client {
    fn reserve(&self, size: u64) -> Result<Chunk, BackingError> {
        let mut driver = self.driver.lock().unwrap();
        // Small ranges make the pool use several.
        if size > 200 << 20 {
            return Err(BackingError::OutOfMemory);
        }
        driver.next_fault().and_then(|()| driver.first_fit(size, SLAB_BYTES))
    }

    fn map(&self, Address(start): Address, size: u64) -> Result<u64, BackingError> {
        let mut driver = self.driver.lock().unwrap();
        assert!((start | size).is_multiple_of(SLAB_BYTES));
        let (range, length) = driver.addresses.range(..=start).next_back().unwrap();
        assert!(start - range + size <= *length, "the extent passes its range");
        let below = driver.memory.range(..=start + (size - 1)).next_back();
        assert!(
            below.is_none_or(|(first, (length, _))| first + (length - 1) < start),
            "mapped twice"
        );
        driver.next_fault()?;
        driver.memory.insert(start, (size, self.owner));
        driver.mappings += 1;
        let garbage = driver.mappings;
        driver.contents.insert(start, garbage);
        Ok(start + 1)
    }

    fn unmap(&self, Address(start): Address, size: u64, handle: u64) -> Result<(), BackingError> {
        let mut driver = self.driver.lock().unwrap();
        assert_eq!(handle, start + 1);
        driver.give_back(start, size, self.owner)
    }

    fn release(
        &self,
        Chunk { address: Address(start), size, .. }: Chunk,
    ) -> Result<(), BackingError> {
        let mut driver = self.driver.lock().unwrap();
        assert_eq!(driver.addresses.remove(&start), Some(size));
        assert_eq!(driver.memory.range(start..=start + (size - 1)).count(), 0, "still mapped");
        driver.next_fault()
    }

    fn save(&self, Address(start): Address, copy: &mut [u8]) -> Result<(), BackingError> {
        let mut driver = self.driver.lock().unwrap();
        assert_eq!(driver.memory[&start], (copy.len() as u64, self.owner));
        copy[..8].copy_from_slice(&driver.contents[&start].to_ne_bytes());
        driver.next_fault()
    }

    fn restore(&self, Address(start): Address, copy: &[u8]) -> Result<(), BackingError> {
        let mut driver = self.driver.lock().unwrap();
        assert_eq!(driver.memory[&start], (copy.len() as u64, self.owner));
        driver.next_fault()?;
        driver.contents.insert(start, u64::from_ne_bytes(copy[..8].try_into().unwrap()));
        Ok(())
    }
}

impl Counters for Client {
    fn completed(&self, counter: u64) -> Result<Option<u64>, BackingError> {
        let mut driver = self.driver.lock().unwrap();
        driver.next_fault().map(|()| Some(driver.completed[counter as usize]))
    }

    fn wait(&self, SyncPoint { counter, value }: SyncPoint) -> Result<bool, BackingError> {
        let (mut driver, stream) = (self.driver.lock().unwrap(), counter as usize);
        assert!(value <= driver.submitted[stream], "a wait that would never end");
        driver.next_fault()?;
        driver.completed[stream] = driver.completed[stream].max(value);
        Ok(true)
    }
}
