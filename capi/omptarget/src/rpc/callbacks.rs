//! Handlers that a program adds for opcodes of its own, as flang 23's runtime does for input and output.
//!
//! A handler is compiled with LLVM 23's inline code for a port, so it gets one in that layout.

use super::ports::Ports;
use crate::report::{Failure, Result};
use offload_rt::hal::lock;
use std::ffi::{c_uint, c_void};
use std::sync::Mutex;

/// It takes the port and the number of lanes, and gives a status.
pub(crate) type Callback = unsafe extern "C" fn(*mut c_void, c_uint) -> c_uint;

const SUCCESS: c_uint = 0;
const NOT_MY_OPCODE: c_uint = 0x1001;

static CALLBACKS: Mutex<Vec<Callback>> = Mutex::new(Vec::new());

/// The server's side of all ports. Locks follow in LLVM's own, but only opening and closing use them.
#[repr(C)]
struct Endpoint {
    port_count: u32,
    doorbell: u64,
    inbox: u64,
    outbox: u64,
    headers: u64,
    packets: u64,
}

#[repr(C)]
struct OpenPort<'a> {
    endpoint: &'a Endpoint,
    /// The lanes of the host, which has one.
    lane_mask: u64,
    lanes: u32,
    index: u32,
    own_word: u32,
    has_read: bool,
    owns_packets: bool,
}

pub(crate) fn register(callback: Callback) {
    let mut callbacks = lock(&CALLBACKS);
    if !callbacks.iter().any(|known| std::ptr::fn_addr_eq(*known, callback)) {
        callbacks.push(callback);
    }
}

/// Whether a handler has taken the call on this port, which has been posted, to its end.
pub(super) fn offer(ports: &Ports, index: usize) -> Result<bool> {
    let callbacks = lock(&CALLBACKS).clone();
    let at = ports.on_host();
    let endpoint = Endpoint {
        port_count: ports.count() as u32,
        doorbell: at.doorbell,
        inbox: at.outbox,
        outbox: at.inbox,
        headers: at.headers,
        packets: at.packets,
    };
    let mut port = OpenPort {
        endpoint: &endpoint,
        lane_mask: 1,
        lanes: ports.lanes as u32,
        index: index as u32,
        own_word: ports.own_word(index),
        has_read: false,
        owns_packets: true,
    };
    for callback in callbacks {
        // SAFETY: the program has registered the function for ports of this layout.
        match unsafe { callback((&raw mut port).cast(), port.lanes) } {
            NOT_MY_OPCODE => continue,
            SUCCESS if port.owns_packets => ports.hand_back(index),
            SUCCESS => {}
            status => {
                return Err(Failure::new(format_args!(
                    "the program's handler gave status {status:#x}"
                )));
            }
        }
        return Ok(true);
    }
    Ok(false)
}
