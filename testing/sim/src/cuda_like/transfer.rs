//! Calls that copy and fill.

use super::Call;
use crate::{Access, Address, Handle, Place, Result, Rows, model, require};

/// What a call says about one end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Nothing.
    Any,
    /// It is host memory.
    Host,
    /// It is memory that the driver knows.
    Device,
    /// It is memory that the device with this ordinal knows.
    Peer(i32),
}

/// A copy's direction: from, then to.
pub type Route = [Side; 2];
/// Wherever the addresses are.
pub const INFERRED: Route = [Side::Any, Side::Any];
/// Host to device.
pub const UPLOAD: Route = [Side::Host, Side::Device];
/// Device to host.
pub const DOWNLOAD: Route = [Side::Device, Side::Host];
/// Device to device.
pub const ACROSS: Route = [Side::Device, Side::Device];

impl Side {
    fn admits(self, place: Place) -> bool {
        match (self, place) {
            (Self::Host, Place::Device(_)) | (Self::Device | Self::Peer(_), Place::Pageable) => {
                false
            }
            (Self::Peer(peer), Place::Device(owner)) => owner as i32 == peer,
            _ => true,
        }
    }
}

/// Copies on a stream or, with `None`, as the calls without `Async` in their names do.
pub fn copy(
    call: &Call,
    to: Address,
    from: Address,
    bytes: u64,
    stream: Option<Handle>,
    route: Route,
) -> Result {
    let mut state = model().lock();
    let (queue, current) = call.stream(&mut state, stream.unwrap_or(0))?;
    if bytes == 0 {
        return Ok(());
    }
    let end = |side: Side, address, access| {
        let device = if let Side::Peer(peer) = side { state.device(peer)? } else { current };
        let span = state.span(device, address, bytes, access)?;
        require(side.admits(span.place), "the memory is not where the call says it is")?;
        if let Place::Device(owner) = span.place {
            call.touch(&state, owner)?;
        }
        Ok(span)
    };
    let (mut from, to) = (end(route[0], from, Access::Read)?, end(route[1], to, Access::Write)?);
    let blocks = match (stream, from.place, to.place) {
        (Some(_), Place::Pageable, _) | (Some(_), _, Place::Pageable) => {
            call.is_hip() || state.settings.block_pageable
        }
        (Some(_), ..) | (None, Place::Device(_), Place::Device(_)) => false,
        // CUDA's upload returns once the source is staged, before it reaches the device.
        (None, Place::Pageable, Place::Device(_)) if !call.is_hip() => {
            let earlier = state.stream_tails(queue)?;
            drop(state);
            model().wait(earlier)?;
            from = from.staged()?;
            state = model().lock();
            false
        }
        (None, ..) => true,
    };
    let done = state.copy(queue, to, from)?;
    drop(state);
    model().wait(blocks.then_some(done))
}

/// Fills rows with a pattern.
pub fn fill_rows(call: &Call, to: Address, pattern: &[u8], rows: Rows, stream: Handle) -> Result {
    let mut state = model().lock();
    let (stream, _) = call.stream(&mut state, stream)?;
    state.fill(stream, to, pattern, rows)
}

/// Fills with `count` patterns.
pub fn fill(call: &Call, to: Address, pattern: &[u8], count: u64, stream: Handle) -> Result {
    fill_rows(call, to, pattern, Rows { width: count, height: 1, pitch: 0 }, stream)
}
