//! What each opcode does. Every lane of a call is served, in order.

use super::port::{Port, bytes_of, packet_with};
use super::ports::Packet;
use super::printf::{Format, Layout};
use super::streams::{self, Stream};
use crate::fatal;
use crate::host::process;
use crate::report::{Failure, Result, say};
use offload_rt::raw::{DevicePtr, KernelHeap};
use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::Once;

/// `__llvm_omp_host_call`.
const OPENMP_HOST_CALL: u32 = 0x6f00_0000;

/// The opcodes of LLVM's C library count from here.
const NO_OP: u32 = 0x6300_0000;
const EXIT: u32 = NO_OP + 1;
const WRITE_TO_OUTPUT: u32 = NO_OP + 2;
const WRITE_TO_ERROR: u32 = NO_OP + 3;
const WRITE: u32 = NO_OP + 4;
const WRITE_LINE: u32 = NO_OP + 5;
const READ: u32 = NO_OP + 6;
const READ_LINE: u32 = NO_OP + 7;
const OPEN: u32 = NO_OP + 8;
const CLOSE: u32 = NO_OP + 9;
const MALLOC: u32 = NO_OP + 10;
const FREE: u32 = NO_OP + 11;
const HOST_CALL: u32 = NO_OP + 12;
const ABORT: u32 = NO_OP + 13;
const IS_AT_END: u32 = NO_OP + 14;
const HAS_ERROR: u32 = NO_OP + 15;
const CLEAR_ERROR: u32 = NO_OP + 16;
const SEEK: u32 = NO_OP + 17;
const TELL: u32 = NO_OP + 18;
const FLUSH: u32 = NO_OP + 19;
const UNGET: u32 = NO_OP + 20;
/// To standard output, to standard error and to a stream. Then the same with packed arguments.
const FIRST_PRINTF: u32 = NO_OP + 21;
const LAST_PRINTF: u32 = NO_OP + 26;
const REMOVE: u32 = NO_OP + 27;
const RENAME: u32 = NO_OP + 28;
const SYSTEM: u32 = NO_OP + 29;

/// The device's own allocator asks for slabs of this size, and finds a block's slab by its alignment.
const SLAB_BYTES: u64 = 2 << 20;

/// Whether the kernel waits for the call's answer, as far as is known.
pub(super) fn is_awaited(opcode: u32) -> bool {
    opcode != FREE
}

pub(super) fn ends_the_process(opcode: u32) -> bool {
    matches!(opcode, EXIT | ABORT)
}

/// Answers `malloc` and `free`, which are one packet each. False for any other call.
pub(super) fn answer_from_heap(port: &mut Port, heap: &KernelHeap<'_>) -> Result<bool> {
    match port.opcode() {
        MALLOC => {
            let packets = port.first_packets();
            port.answer(packets.iter().map(|[size, ..]| packet_with(allocate(heap, *size))));
        }
        FREE => {
            for [address, ..] in port.first_packets().into_iter().filter(|packet| packet[0] != 0) {
                let refuse = |_| {
                    Failure::new(format_args!(
                        "{address:#x} is not from malloc, or was freed already"
                    ))
                };
                heap.free(DevicePtr(address)).map_err(refuse)?;
            }
            port.close();
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn allocate(heap: &KernelHeap<'_>, size: u64) -> u64 {
    static WARNED: Once = Once::new();
    let block = heap.allocate(size, if size >= SLAB_BYTES { SLAB_BYTES } else { 16 });
    if block.is_none() && size > 0 {
        WARNED.call_once(|| {
            say(format_args!(
                "a kernel's malloc of {size} bytes has no room; raise LIBOMPTARGET_HEAP_SIZE"
            ))
        });
    }
    block.map_or(0, |block| block.0)
}

/// Takes any other call to its end.
pub(super) async fn answer(mut port: Port) -> Result<()> {
    match port.opcode() {
        NO_OP => drop(port.receive().await?),
        OPENMP_HOST_CALL | HOST_CALL => call_host(&mut port).await?,
        EXIT | ABORT => end_process(&mut port).await?,
        WRITE_TO_OUTPUT | WRITE_LINE => write(&mut port, Some(streams::OUTPUT)).await?,
        WRITE_TO_ERROR => write(&mut port, Some(streams::ERROR)).await?,
        WRITE => write(&mut port, None).await?,
        FIRST_PRINTF..=LAST_PRINTF => printf(&mut port).await?,
        READ | READ_LINE => read(&mut port).await?,
        OPEN | REMOVE | RENAME | SYSTEM => use_names(&mut port).await?,
        opcode @ (CLOSE | IS_AT_END | HAS_ERROR | CLEAR_ERROR | SEEK | TELL | FLUSH | UNGET) => {
            let results = each(port.receive().await?, |packet| use_stream(opcode, packet))?;
            port.send_words(results).await?;
        }
        _ => return Err(Failure::new("no such opcode is known")),
    }
    port.close();
    Ok(())
}

/// Does the work of each lane in turn, up to the first that fails.
fn each<T, R>(
    lanes: impl IntoIterator<Item = T>,
    work: impl FnMut(T) -> Result<R>,
) -> Result<Vec<R>> {
    lanes.into_iter().map(work).collect()
}

fn c_string(bytes: &[u8]) -> Result<CString> {
    let text = CStr::from_bytes_until_nul(bytes);
    text.map(Into::into)
        .map_err(|_| Failure::new(format_args!("a string of {} bytes has no end", bytes.len())))
}

async fn receive_strings(port: &mut Port) -> Result<Vec<CString>> {
    each(port.receive_bytes().await?, |bytes| c_string(&bytes))
}

/// Each lane's stream: the one that the opcode names, or else the one in the next packet.
async fn receive_handles(port: &mut Port, named: Option<u64>) -> Result<Vec<u64>> {
    Ok(match named {
        Some(handle) => vec![handle; port.lane_count()],
        None => port.receive().await?.iter().map(|packet| packet[0]).collect(),
    })
}

async fn call_host(port: &mut Port) -> Result<()> {
    type Function = unsafe extern "C" fn(*mut c_void) -> u64;
    let arguments = port.receive_bytes().await?;
    let results =
        each(port.receive().await?.into_iter().zip(arguments), |([address, ..], bytes)| {
            if !process::is_code(address as usize) {
                return Err(Failure::new(format_args!(
                    "{address:#x} is no function of the host's"
                )));
            }
            // The function may take the bytes for any type, so they need the strictest alignment.
            let mut aligned = vec![0u128; bytes.len() / 16 + 1];
            let data = aligned.as_mut_ptr().cast::<u8>();
            // SAFETY: the copy fits. The address is code, which the kernel has named as such a function.
            unsafe {
                data.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                let code = std::ptr::with_exposed_provenance::<()>(address as usize);
                Ok(std::mem::transmute::<*const (), Function>(code)(data.cast()))
            }
        })?;
    port.send_words(results).await
}

/// The client first makes sure that the host is listening, and does not wait after its last packet.
async fn end_process(port: &mut Port) -> Result<()> {
    let greeting = port.receive().await?;
    port.send(greeting).await?;
    let [status, ..] = port.receive().await?[0];
    match port.opcode() {
        EXIT => fatal::exit_at_once(status as c_int),
        _ => fatal::terminate("a kernel has called abort"),
    }
}

async fn write(port: &mut Port, named: Option<u64>) -> Result<()> {
    let handles = receive_handles(port, named).await?;
    let ending: &[u8] = if port.opcode() == WRITE_LINE { b"\n" } else { b"" };
    let counts =
        each(port.receive_bytes().await?.into_iter().zip(handles), |(mut bytes, handle)| {
            bytes.extend(ending);
            Ok(Stream::of_handle(handle)?.write(&bytes) as u64)
        })?;
    port.send_words(counts).await
}

async fn read(port: &mut Port) -> Result<()> {
    let is_line = port.opcode() == READ_LINE;
    let strings = each(port.receive().await?, |[size, handle, ..]| {
        let stream = Stream::of_handle(handle)?;
        if is_line { stream.read_line(size) } else { stream.read(size) }
    })?;
    port.send_bytes(&strings).await?;
    if !is_line {
        port.send_words(strings.iter().map(|bytes| bytes.len() as u64).collect()).await?;
    }
    Ok(())
}

async fn printf(port: &mut Port) -> Result<()> {
    let form = (port.opcode() - FIRST_PRINTF) as usize;
    let layout = [Layout::Aligned, Layout::Packed][form / 3];
    let handles =
        receive_handles(port, [Some(streams::OUTPUT), Some(streams::ERROR), None][form % 3])
            .await?;
    let formats =
        Vec::from_iter(port.receive_bytes().await?.iter().map(|text| Format::parse(text, layout)));
    port.send_words(formats.iter().map(|format| format.argument_bytes as u64).collect()).await?;
    let arguments = port.receive_bytes().await?;
    let addresses = each(formats.iter().zip(&arguments), |(format, bytes)| format.strings(bytes))?;
    let strings = fetch_strings(port, &addresses).await?;
    let lanes = formats.iter().zip(&arguments).zip(strings).zip(handles);
    let results = each(lanes, |(((format, arguments), strings), handle)| {
        let text = format.print(arguments, strings)?;
        let is_whole = Stream::of_handle(handle)?.write(&text) == text.len();
        Ok(if is_whole { text.len() as u64 } else { u64::MAX })
    })?;
    port.send_words(results).await
}

/// Asks each lane for the strings at its addresses, one in each round.
async fn fetch_strings(port: &mut Port, addresses: &[Vec<u64>]) -> Result<Vec<Vec<CString>>> {
    let mut strings = vec![Vec::new(); addresses.len()];
    for round in 0..addresses.iter().map(Vec::len).max().unwrap_or(0) {
        let request = |own: &Vec<u64>| [0, own.get(round).copied().unwrap_or(0), 0, 0, 0, 0, 0, 0];
        port.send(addresses.iter().map(request).collect()).await?;
        for (lane, bytes) in port.receive_bytes().await?.iter().enumerate() {
            if round < addresses[lane].len() {
                strings[lane].push(c_string(bytes)?);
            }
        }
    }
    Ok(strings)
}

/// The calls that take a path or a command.
async fn use_names(port: &mut Port) -> Result<()> {
    let (opcode, names) = (port.opcode(), receive_strings(port).await?);
    let seconds = match opcode {
        OPEN => each(port.receive().await?, |mode| c_string(&bytes_of(mode)))?,
        RENAME => receive_strings(port).await?,
        _ => vec![CString::default(); names.len()],
    };
    let results = names.iter().zip(&seconds).map(|(name, second)| {
        let (name, second) = (name.as_ptr(), second.as_ptr());
        // SAFETY: both are C strings.
        unsafe {
            match opcode {
                OPEN => libc::fopen(name, second).expose_provenance() as u64,
                RENAME => libc::rename(name, second) as u64,
                REMOVE => libc::remove(name) as u64,
                _ => libc::system(name) as u64,
            }
        }
    });
    port.send_words(results.collect()).await
}

/// The calls that are one packet with a stream, and one with the result.
fn use_stream(opcode: u32, [first, second, third, ..]: Packet) -> Result<u64> {
    let file = match opcode {
        // As in C, null flushes every stream.
        FLUSH if first == 0 => std::ptr::null_mut(),
        UNGET => Stream::of_handle(second)?.0,
        _ => Stream::of_handle(first)?.0,
    };
    // SAFETY: the stream is open, and only `fflush` gets null.
    let result = unsafe {
        match opcode {
            CLOSE => libc::fclose(file),
            IS_AT_END => libc::feof(file),
            HAS_ERROR => libc::ferror(file),
            SEEK => libc::fseek(file, second as i64, third as c_int),
            TELL => return Ok(libc::ftell(file) as u64),
            FLUSH => libc::fflush(file),
            UNGET => libc::ungetc(first as c_int, file),
            _ => {
                libc::clearerr(file);
                0
            }
        }
    };
    Ok(result as u64)
}
