//! One call, as the packets that its lanes exchange with the host.
//!
//! Waiting for the device suspends the call, so a slow or broken caller holds up no other port.

use super::ports::{Header, Packet, Ports};
use crate::report::{Failure, Result};
use std::sync::Arc;
use std::task::Poll;

/// The longest byte string that a lane may send or ask for.
pub(super) const MAX_BYTES: usize = 1 << 30;

const PACKET_BYTES: usize = size_of::<Packet>();
/// A byte string's first packet starts with its length.
const LENGTH_BYTES: usize = size_of::<u64>();

/// Each list that it takes or gives has an entry for each lane that takes part, in order.
pub(super) struct Port {
    ports: Arc<Ports>,
    index: usize,
    header: Header,
    /// The packets have been read, and not handed back yet.
    has_read: bool,
}

pub(super) fn checked_length(length: u64) -> Result<usize> {
    usize::try_from(length).ok().filter(|length| *length <= MAX_BYTES).ok_or_else(|| {
        Failure::new(format_args!("a length of {length} bytes is past the limit of {MAX_BYTES}"))
    })
}

pub(super) fn bytes_of(packet: Packet) -> [u8; PACKET_BYTES] {
    std::array::from_fn(|at| packet[at / 8].to_le_bytes()[at % 8])
}

/// A packet that has nothing but its first word.
pub(super) fn packet_with(word: u64) -> Packet {
    [word, 0, 0, 0, 0, 0, 0, 0]
}

/// Pads the bytes with zeros.
fn packet_of(bytes: &[u8]) -> Packet {
    std::array::from_fn(|word| {
        u64::from_le_bytes(std::array::from_fn(|at| bytes.get(8 * word + at).copied().unwrap_or(0)))
    })
}

impl Port {
    /// Starts on a port that has been posted.
    pub(super) fn open(ports: &Arc<Ports>, index: usize) -> Result<Self> {
        let header = ports.header(index);
        if header.mask.checked_ilog2().is_none_or(|last| last as usize >= ports.lanes) {
            let (mask, lanes) = (header.mask, ports.lanes);
            return Err(Failure::new(format_args!(
                "{mask:#x} is no mask of a warp's {lanes} lanes"
            )));
        }
        Ok(Self { ports: Arc::clone(ports), index, header, has_read: false })
    }

    pub(super) fn opcode(&self) -> u32 {
        self.header.opcode
    }

    pub(super) fn lane_count(&self) -> usize {
        self.header.mask.count_ones() as usize
    }

    fn lanes(&self) -> impl Iterator<Item = usize> {
        (0..self.ports.lanes).filter(|lane| self.header.mask >> lane & 1 == 1)
    }

    /// It is polled again whenever the port is posted, so it needs no waker.
    async fn own_packets(&self) -> Result<()> {
        let poll =
            || if self.ports.is_posted(self.index) { Poll::Ready(()) } else { Poll::Pending };
        std::future::poll_fn(|_| poll()).await;
        if self.ports.header(self.index) != self.header {
            return Err(Failure::new("it was cut short by another call"));
        }
        Ok(())
    }

    /// The packets of a call that has just been opened.
    pub(super) fn first_packets(&mut self) -> Vec<Packet> {
        self.has_read = true;
        self.lanes().map(|lane| self.ports.read(self.index, lane)).collect()
    }

    pub(super) async fn receive(&mut self) -> Result<Vec<Packet>> {
        self.close();
        self.own_packets().await?;
        Ok(self.first_packets())
    }

    /// Answers the packets that have just been read.
    pub(super) fn answer(&mut self, packets: impl IntoIterator<Item = Packet>) {
        for (lane, packet) in self.lanes().zip(packets) {
            self.ports.write(self.index, lane, packet);
        }
        self.ports.hand_back(self.index);
        self.has_read = false;
    }

    pub(super) async fn send(&mut self, packets: Vec<Packet>) -> Result<()> {
        self.own_packets().await?;
        self.answer(packets);
        Ok(())
    }

    /// Sends each lane a packet that starts with its word.
    pub(super) async fn send_words(&mut self, words: Vec<u64>) -> Result<()> {
        self.send(words.into_iter().map(packet_with).collect()).await
    }

    /// All lanes go on until the longest is done.
    pub(super) async fn receive_bytes(&mut self) -> Result<Vec<Vec<u8>>> {
        let mut packets = self.receive().await?;
        let lengths =
            packets.iter().map(|packet| checked_length(packet[0])).collect::<Result<Vec<_>>>()?;
        let (mut strings, mut skipped) = (vec![Vec::new(); packets.len()], LENGTH_BYTES);
        loop {
            for ((string, length), packet) in strings.iter_mut().zip(&lengths).zip(packets) {
                let wanted = (length - string.len()).min(PACKET_BYTES - skipped);
                string.extend_from_slice(&bytes_of(packet)[skipped..][..wanted]);
            }
            if strings.iter().map(Vec::len).eq(lengths.iter().copied()) {
                return Ok(strings);
            }
            (packets, skipped) = (self.receive().await?, 0);
        }
    }

    pub(super) async fn send_bytes(&mut self, strings: &[Vec<u8>]) -> Result<()> {
        let first = |string: &Vec<u8>| {
            let mut packet = packet_of(string);
            packet.rotate_right(1);
            packet[0] = string.len() as u64;
            packet
        };
        self.send(strings.iter().map(first).collect()).await?;
        let longest = strings.iter().map(Vec::len).max().unwrap_or(0);
        for at in (PACKET_BYTES - LENGTH_BYTES..longest).step_by(PACKET_BYTES) {
            self.send(
                strings.iter().map(|it| packet_of(it.get(at..).unwrap_or_default())).collect(),
            )
            .await?;
        }
        Ok(())
    }

    /// Hands back packets that need no answer. A call that has failed must not do so.
    pub(super) fn close(&mut self) {
        if std::mem::take(&mut self.has_read) {
            self.ports.hand_back(self.index);
        }
    }
}
