//! The functions that the driver gives to every module.

use super::memory::Use;
use super::turn::Turn;
use crate::FaultKind;
use crate::error::Outcome;
use crate::instruction::Service;
use std::ops::Range;

impl Turn<'_, '_> {
    /// The ranges are bytes of the lane's stack.
    pub(super) fn serve(
        &mut self,
        service: Service,
        lane: usize,
        arguments: impl Iterator<Item = Range<u64>>,
        result: Option<Range<u64>>,
    ) -> Outcome {
        let mut words = [0; 4];
        for (word, Range { start, end }) in words.iter_mut().zip(arguments) {
            let bytes = self.warp.stacks[lane].get(start, end - start).unwrap_or_default();
            *word = bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        }
        let reply = match (service, words) {
            (Service::Print, [format, values, ..]) => {
                let (text, count) = self.format(lane, format, values)?;
                self.grid.allocations.device.print(&text);
                count
            }
            (Service::Malloc, [bytes, ..]) => self.grid.allocations.device.allocate(bytes),
            (Service::Free, [0, ..]) => 0,
            (Service::Free, [address, ..]) => {
                let bytes = self.grid.allocations.free(address).map_err(|why| {
                    self.fault(
                        FaultKind::IllegalAddress,
                        lane,
                        &format!("frees {address:#x}: {why}"),
                    )
                })?;
                self.grid.order.forget(address, bytes);
                0
            }
            (Service::AssertFail, [condition, file, line, _]) => {
                let (condition, file) = (self.text(lane, condition)?, self.text(lane, file)?);
                let what = format!("fails the assertion `{condition}` at {file}:{}", line as u32);
                return Err(self.fault(FaultKind::Assertion, lane, &what));
            }
        };
        let result = result.and_then(|it| self.warp.stacks[lane].get(it.start, it.end - it.start));
        result.into_iter().flatten().zip(reply.to_le_bytes()).for_each(|(to, byte)| *to = byte);
        Ok(())
    }

    pub(super) fn word(&mut self, lane: usize, address: u64, bytes: u64) -> Outcome<u64> {
        Ok(self.locate(lane, address, bytes, Use::Read)?.read(0, bytes))
    }

    /// Reads a C string.
    pub(super) fn text(&mut self, lane: usize, address: u64) -> Outcome<String> {
        let mut bytes = Vec::new();
        loop {
            match self.word(lane, address + bytes.len() as u64, 1)? {
                0 => return Ok(String::from_utf8_lossy(&bytes).into()),
                byte => bytes.push(byte as u8),
            }
        }
    }
}
