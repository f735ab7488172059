//! The third step: the copies that a construct has decided on. They are noted under the device's
//! lock, and all but the quickest are made outside it.

use super::attached::Movable;
use super::step::Step;
use crate::devices::storage::{self, Storage};
use crate::devices::{DeviceQueue, Direction, State, pinning};
use crate::report::Result;
use crate::rows::Rows;
use crate::settings;
use crate::table::{Key, Mapping, PendingTransfers};
use crate::tool::Scope;
use offload_rt::raw::BiasedGuard;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// On a CPU, copying this much takes less than telling other threads of it.
const QUICK_BYTES: usize = 16 << 10;

/// What is left to do once the table has been changed.
#[derive(Default)]
pub(crate) struct Plan {
    steps: SmallVec<[Step; 12]>,
    /// They are kept apart so that a step stays small, and needs no drop.
    sections: Vec<Rows<1>>,
    bytes: usize,
    /// The mappings that the steps touch, each with the construct that made it.
    touched: SmallVec<[(Key, u64); 12]>,
    earlier: Vec<Arc<PendingTransfers>>,
    removed: SmallVec<[(Range<usize>, Storage); 8]>,
}

/// Who waits for the transfers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// They are over when [`Plan::carry_out`] returns.
    ForTransfers,
    /// The caller launches a kernel behind them, and waits for that.
    Later,
}

impl Plan {
    /// Puts the construct behind other threads' transfers of the mapping.
    #[inline]
    pub(crate) fn follow(&mut self, mapping: &mut Mapping) {
        if mapping.busy.is_some() {
            mapping.busy.take_if(|pending| pending.is_over());
            self.earlier.extend(mapping.busy.clone());
        }
    }

    /// How many other constructs it follows.
    #[inline]
    pub(crate) fn awaited(&self) -> usize {
        self.earlier.len()
    }

    /// Like `follow`, for a host range that is about to be mapped again.
    #[inline]
    pub(crate) fn follow_draining(
        &mut self,
        draining: &mut Vec<(Range<usize>, Arc<PendingTransfers>)>,
        host: &Range<usize>,
    ) {
        if !draining.is_empty() {
            draining.retain(|(_, pending)| !pending.is_over());
            let overlapping = draining
                .iter()
                .filter(|(range, _)| range.start < host.end && host.start < range.end);
            self.earlier.extend(overlapping.map(|(_, pending)| Arc::clone(pending)));
        }
    }

    /// Copies the part of `host` that lies in the mapping.
    #[inline(always)]
    pub(crate) fn copy(
        &mut self,
        direction: Direction,
        key: Key,
        mapping: &Mapping,
        host: &Range<usize>,
    ) {
        if mapping.is_in_place() {
            return;
        }
        let part = host.start.max(mapping.host.start)..host.end.min(mapping.host.end);
        self.touch(key, mapping);
        if mapping.attached.is_empty() {
            let device = mapping.translate(part.start);
            self.copy_bytes(direction, part, device);
        } else if !part.is_empty() {
            self.copy_around_pointers(direction, mapping, part);
        }
    }

    #[inline(never)]
    fn copy_around_pointers(
        &mut self,
        direction: Direction,
        mapping: &Mapping,
        host: Range<usize>,
    ) {
        for part in (Movable { mapping, direction }).parts_of(host) {
            let device = mapping.translate(part.start);
            self.copy_bytes(direction, part, device);
        }
    }

    /// Copies the section at `start`, all of which lies in the mapping.
    pub(crate) fn copy_rows(
        &mut self,
        direction: Direction,
        key: Key,
        mapping: &Mapping,
        start: usize,
        rows: &Rows<1>,
    ) {
        if mapping.is_in_place() {
            return;
        }
        self.touch(key, mapping);
        Movable { mapping, direction }.split(start, rows, &mut |host, rows| {
            let device = mapping.translate(host);
            if rows.dimensions.is_empty() {
                return self.copy_bytes(direction, host..host + rows.width, device);
            }
            self.bytes = self.bytes.saturating_add(rows.bytes());
            self.steps.push(Step::CopyRows {
                direction,
                host,
                device,
                section: self.sections.len(),
            });
            self.sections.push(rows);
        });
    }

    #[inline(always)]
    pub(crate) fn copy_bytes(&mut self, direction: Direction, host: Range<usize>, device: u64) {
        if !host.is_empty() {
            self.bytes = self.bytes.saturating_add(host.len());
            self.steps.push(Step::Copy { direction, host: host.start, device, size: host.len() });
        }
    }

    pub(crate) fn write_word(&mut self, device: u64, value: u64) {
        self.bytes += 8;
        self.steps.push(Step::Word { device, value });
    }

    #[inline]
    pub(crate) fn touch(&mut self, key: Key, mapping: &Mapping) {
        if self.touched.last().is_none_or(|(last, _)| *last != key) {
            self.touched.push((key, mapping.made_by));
        }
    }

    #[inline]
    pub(crate) fn free(&mut self, host: Range<usize>, storage: Storage) {
        self.removed.push((host, storage));
    }

    /// Adds a step for a new mapping. It is wanted only while mappings are watched.
    #[cold]
    pub(crate) fn note_mapping(&mut self, key: Key, mapping: &Mapping) {
        if !mapping.is_in_place() {
            self.touch(key, mapping);
            let (host, size) = (mapping.host.start, mapping.host.len());
            self.steps.push(Step::Mapped { host, device: mapping.device, size });
        }
    }

    /// The same for a private copy.
    #[cold]
    pub(crate) fn note_private_copy(&mut self, host: &Range<usize>, device: u64) {
        self.steps.push(Step::MadePrivate { host: host.start, device, size: host.len() });
    }

    /// Makes the copies, releases the device's lock, and frees what was unmapped. If the copies have only
    /// been submitted they are returned, and the caller must [end](PendingTransfers::end) them.
    ///
    /// # Safety
    /// The host's ranges are valid.
    #[inline(always)]
    pub(crate) unsafe fn carry_out(
        &self,
        queue: DeviceQueue<'_>,
        mut state: BiasedGuard<'_, State>,
        wait: Wait,
        scope: Option<&Scope>,
    ) -> Result<Option<Arc<PendingTransfers>>> {
        let is_quick = self.steps.is_empty() || queue.raw.is_none() && self.bytes <= QUICK_BYTES;
        let unfinished = if is_quick && self.earlier.is_empty() && !settings::are_mappings_watched()
        {
            if !self.steps.is_empty() {
                // SAFETY: the caller guarantees that the host's ranges are valid.
                unsafe { self.take_steps(queue) }?;
            }
            drop(state);
            None
        } else {
            let pending = self.announce(&mut state);
            drop(state);
            // SAFETY: the caller guarantees that the host's ranges are valid.
            unsafe { self.take_steps_behind(pending, queue, wait, scope) }?
        };
        if !self.removed.is_empty() {
            storage::free_own(queue.device, self.removed.iter().map(|(_, storage)| storage.block))?;
        }
        Ok(unfinished)
    }

    /// Marks what the plan touches as busy, so that later constructs wait for it.
    #[inline(never)]
    fn announce(&self, State { table, .. }: &mut State) -> Arc<PendingTransfers> {
        let pending = Arc::<PendingTransfers>::default();
        for &(key, made_by) in &self.touched {
            if let Some(mapping) = table.surviving(key, made_by) {
                mapping.busy = Some(Arc::clone(&pending));
            }
        }
        table.draining.retain(|(_, pending)| !pending.is_over());
        table
            .draining
            .extend(self.removed.iter().map(|(host, _)| (host.clone(), Arc::clone(&pending))));
        pending
    }

    /// A failure ends the process, so nobody is left waiting for `pending`.
    ///
    /// # Safety
    /// The host's ranges are valid.
    #[inline(never)]
    unsafe fn take_steps_behind(
        &self,
        pending: Arc<PendingTransfers>,
        queue: DeviceQueue<'_>,
        wait: Wait,
        scope: Option<&Scope>,
    ) -> Result<Option<Arc<PendingTransfers>>> {
        // These are all older than ours, so no two threads wait for each other.
        for earlier in &self.earlier {
            earlier.wait()?;
        }
        let is_watched = settings::are_mappings_watched();
        // SAFETY: the caller guarantees that the host's ranges are valid. The device's lie in mappings
        // or private copies.
        unsafe {
            if is_watched {
                for step in &self.steps {
                    step.take_watched(queue, &self.sections, scope)?;
                }
            } else {
                self.take_steps(queue)?;
            }
        }
        if let (Some(gpu), Wait::Later) = (queue.raw, wait) {
            pending.submit(Some(gpu.event()?));
            return Ok(Some(pending));
        }
        queue.finish()?;
        // Before `pending` ends, so that a construct which maps the same range again comes after this.
        for (host, storage) in self.removed.iter().filter(|_| is_watched) {
            pinning::unpin(queue.device, host)?;
            if let Some(scope) = scope {
                scope.deletion(storage.address, host.len(), || ());
            }
        }
        pending.submit(None);
        Ok(None)
    }

    /// # Safety
    /// The host's ranges are valid.
    #[inline(never)]
    unsafe fn take_steps(&self, queue: DeviceQueue<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the host's ranges are valid. The device's lie
        // in mappings or private copies.
        self.steps.iter().try_for_each(|step| unsafe { step.take(queue, &self.sections) })
    }
}
