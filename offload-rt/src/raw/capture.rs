//! Recording one launch: its image, its arguments, and the device's memory before and after.

use super::staging::{PIECE_BYTES, StagingBuffer, pieces};
use super::{Device, Kernel};
use crate::diagnostics::{Recorder, say};
use offload_diagnostics::{Argument, OutputFile, Recording, Region};
use offload_hal::{
    Arguments, Convention, DevicePtr, Error, ErrorKind, Geometry, HostPtr, MemoryKind, Place,
    Result, lock,
};
use std::path::PathBuf;
use std::sync::PoisonError;

/// A launch whose input has been saved.
pub(super) struct Capture<'a> {
    device: &'a Device,
    recorder: &'a Recorder,
    path: PathBuf,
    recording: Recording,
}

fn refuse<T>(why: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, "record", why.into()))
}

impl<'a> Capture<'a> {
    /// `None` unless this launch is chosen, and can be recorded.
    #[cold]
    pub(super) fn begin(
        kernel: &'a Kernel,
        geometry: &Geometry,
        arguments: Arguments<'_>,
        takes_array: bool,
    ) -> Option<Box<Self>> {
        let device = kernel.device();
        let collector = &device.state.watch.as_ref()?.collector;
        let recorder = collector.recorder.as_ref().filter(|_| collector.is_active())?;
        let (path, mut recording) = (recorder.choose(kernel.name())?, Recording::default());
        recording.device = device.to_string();
        recording.architecture = device.properties().architecture.clone();
        recording.kernel = kernel.name().into();
        recording.is_plain_call = kernel.convention == Convention::PlainCall;
        recording.takes_array = takes_array;
        (recording.grid, recording.block) = (geometry.grid, geometry.block);
        recording.block_memory = geometry.block_memory;
        let values = arguments.fields().iter().zip(arguments.values());
        recording.arguments = values.map(|(at, value)| Argument::new(at.offset, value)).collect();
        let mut capture = Box::new(Self { device, recorder, path, recording });
        if let Err(why) = capture.save_input(kernel) {
            say(format_args!("{:?} is not recorded: {why}", kernel.name()));
            return None;
        }
        Some(capture)
    }

    /// `outcome` waits for the launch.
    #[cold]
    pub(super) fn end(mut self: Box<Self>, outcome: impl FnOnce() -> Result<()>) {
        let saved = outcome().and_then(|()| self.save_output());
        let (kernel, path) = (&self.recording.kernel, &self.path);
        match saved {
            Ok(()) => say(format_args!("{kernel:?} is recorded in {path:?}")),
            Err(why) => {
                say(format_args!("{kernel:?} is recorded in {path:?} without its output: {why}"))
            }
        }
    }

    /// The file is written now too, since the kernel may end the process.
    fn save_input(&mut self, kernel: &Kernel) -> Result<()> {
        let device = self.device;
        if device.state.hal().virtual_memory(MemoryKind::Device).is_none() {
            return refuse(format!("{device} has no virtual memory, which a replay needs"));
        }
        if lock(&device.state.mailbox_servers).iter().any(|server| server.strong_count() > 0) {
            return refuse(format!(
                "{device} has a mailbox, which nobody would answer in a replay"
            ));
        }
        let Some((image, globals)) = kernel.module.source() else {
            return refuse("it is a closure or one of several images, not a single binary");
        };
        self.recording.image = image;
        self.read_memory(|recording, read| {
            let blocks = device.state.memory.live_blocks().into_iter();
            let blocks = blocks.map(|(address, size)| (address, size, None));
            let globals = globals.into_iter().map(|(name, it)| (it.address, it.size, Some(name)));
            let all = Vec::from_iter(blocks.chain(globals));
            let bytes: u64 = all.iter().map(|(_, size, _)| size).sum();
            if bytes > Recording::MAX_BYTES / 2 {
                let most = Recording::MAX_BYTES >> 31;
                return refuse(format!("{bytes} bytes are live, past the limit of {most} GiB"));
            }
            for (address, size, global) in all {
                let before = read(address, size)?;
                recording.regions.extend(before.map(|it| Region::new(address.0, global, it)));
            }
            Ok(())
        })
    }

    fn save_output(&mut self) -> Result<()> {
        self.read_memory(|recording, read| {
            for region in &mut recording.regions {
                let after = read(DevicePtr(region.address), region.before.len() as u64)?;
                region.after = after.filter(|after| *after != region.before);
            }
            recording.has_output = true;
            Ok(())
        })
    }

    /// Waits for the back end, lets `note` read memory, and writes the file. A block that another
    /// thread has freed meanwhile reads as `None`.
    fn read_memory(
        &mut self,
        note: impl FnOnce(
            &mut Recording,
            &dyn Fn(DevicePtr, u64) -> Result<Option<Vec<u8>>>,
        ) -> Result<()>,
    ) -> Result<()> {
        let device = self.device;
        device.backend().timelines.tails().wait_until_passed()?;
        let _active = device.backend().guards.acquire.enter("record")?;
        // Allocating may give memory back, so the staging buffer is had before the lock.
        let queue = (!device.properties().unified_memory).then(|| device.queue()).transpose()?;
        let staging =
            queue.as_ref().map(|queue| StagingBuffer::new(queue, PIECE_BYTES)).transpose()?;
        let exclusive = self.recorder.unmap_lock.write().unwrap_or_else(PoisonError::into_inner);
        let fetch = |from: Place, length: u64| -> Result<HostPtr> {
            let Some((queue, staging)) = queue.as_ref().zip(staging.as_ref()) else {
                return from.host.map_or_else(|| refuse("memory is not mapped"), Ok);
            };
            // SAFETY: the staging buffer is idle, and the source stays mapped under the lock.
            let copied = unsafe { queue.copy_places(staging.place, from, length) }?;
            staging.last_use.set(copied);
            queue.timeline.wait(copied).map(|()| staging.host)
        };
        note(&mut self.recording, &|address, size| {
            let is_staging =
                staging.as_ref().is_some_and(|staging| staging.place.address == address);
            let found = device.state.memory.find(address).filter(|_| !is_staging);
            let Some(found) = found.filter(|it| (it.start.address, it.size) == (address, size))
            else {
                return Ok(None);
            };
            let mut bytes = Vec::with_capacity(size as usize);
            for (at, length) in pieces(size) {
                let piece = fetch(found.start.advance(at), length)?.as_ptr();
                // SAFETY: the piece is mapped, and `record` demands that nothing writes it.
                bytes.extend_from_slice(unsafe {
                    std::slice::from_raw_parts(piece, length as usize)
                });
            }
            Ok(Some(bytes))
        })?;
        drop(exclusive);
        let save = || {
            // The lock lasts until the file has contents, which then show that it is taken.
            let is_first = !self.recording.has_output;
            let claimed = is_first
                .then(|| OutputFile::claim(&self.path, self.recorder.run_began))
                .transpose()?;
            if let Some(file) = &claimed {
                self.path = file.path().into();
            }
            self.recording.save(&self.path)
        };
        let saved = { save }();
        saved.map_err(|cause| {
            Error::caused_by(ErrorKind::Io, "write", cause).with_note(self.path.display())
        })
    }
}
