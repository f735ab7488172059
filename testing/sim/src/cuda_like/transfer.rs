//! Calls that copy and fill.

use super::Call;
use crate::{Access, Address, Handle, Place, Rect, Result, Span, State, model, require};

/// What a call says about one end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyEnd {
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
pub type Direction = [CopyEnd; 2];
/// Wherever the addresses are.
pub const INFERRED: Direction = [CopyEnd::Any, CopyEnd::Any];
/// Host to device.
pub const UPLOAD: Direction = [CopyEnd::Host, CopyEnd::Device];
/// Device to host.
pub const DOWNLOAD: Direction = [CopyEnd::Device, CopyEnd::Host];
/// Device to device.
pub const ACROSS: Direction = [CopyEnd::Device, CopyEnd::Device];

impl CopyEnd {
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

/// Checks that the target and the source are where the call says, and gives them in that order.
pub(super) fn check_direction(
    call: &Call,
    state: &State,
    current: usize,
    [to, from]: [Rect; 2],
    direction: Direction,
) -> Result<[Span; 2]> {
    let check = |end: CopyEnd, rect, access| {
        let device = if let CopyEnd::Peer(peer) = end { state.device(peer)? } else { current };
        let span = state.span(device, rect, access)?;
        require(end.admits(span.place), "the memory is not where the call says it is")?;
        if let Place::Device(owner) = span.place {
            call.check_usable(state, owner)?;
        }
        Ok(span)
    };
    let from = check(direction[0], from, Access::Read)?;
    Ok([check(direction[1], to, Access::Write)?, from])
}

/// Copies on a stream or, with `None`, as the calls without `Async` in their names do.
pub fn copy(
    call: &Call,
    to: Address,
    from: Address,
    bytes: u64,
    stream: Option<Handle>,
    direction: Direction,
) -> Result {
    copy_rect(call, [Rect::linear(to, bytes), Rect::linear(from, bytes)], stream, direction)
}

/// Like [`copy`], for rows. `ends` holds the target, then the source.
pub fn copy_rect(
    call: &Call,
    ends: [Rect; 2],
    stream: Option<Handle>,
    direction: Direction,
) -> Result {
    let mut state = model().lock();
    let (queue, current) = call.stream(&mut state, stream.unwrap_or(0))?;
    if ends[0].is_empty() {
        return Ok(());
    }
    let [to, mut from] = check_direction(call, &state, current, ends, direction)?;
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
pub fn fill_rect(call: &Call, to: Rect, pattern: &[u8], stream: Handle) -> Result {
    let mut state = model().lock();
    let (stream, _) = call.stream(&mut state, stream)?;
    state.fill(stream, to, pattern)
}

/// Fills `height` rows with `width` patterns each.
pub fn fill_2d(
    call: &Call,
    to: Address,
    pitch: u64,
    pattern: &[u8],
    [width, height]: [u64; 2],
    stream: Handle,
) -> Result {
    let to = Rect::plane(to, pitch, width.saturating_mul(pattern.len() as u64), height);
    fill_rect(call, to, pattern, stream)
}

/// Fills with `count` patterns.
pub fn fill(call: &Call, to: Address, pattern: &[u8], count: u64, stream: Handle) -> Result {
    fill_2d(call, to, 0, pattern, [count, 1], stream)
}
