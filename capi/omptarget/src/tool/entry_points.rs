//! The device tracing interface (OpenMP 5.2, 19.6.2). A tool looks these up when a device is initialised.

use super::timing;
use super::tracer::{Complete, RECORD_BYTES, Request, Tracer};
use offload_rt::hal::c_text;
use std::ffi::{c_char, c_int, c_uint, c_void};

// The results of choosing what to trace.
const SET_ERROR: c_int = 0;
const SET_NEVER: c_int = 1;
const SET_ALWAYS: c_int = 5;

// The types of record.
const STANDARD_RECORD: c_int = 1;
const INVALID_RECORD: c_int = 3;

pub(super) unsafe extern "C" fn lookup(name: *const c_char) -> *const c_void {
    // SAFETY: the tool passes a C string, and null is handled.
    match unsafe { c_text(name) }.unwrap_or_default().to_bytes() {
        b"ompt_get_device_num_procs" => processors as _,
        b"ompt_get_device_time" => time as _,
        b"ompt_translate_time" => translate_time as _,
        b"ompt_set_trace_ompt" => set_trace as _,
        b"ompt_set_trace_native" => set_native_trace as _,
        b"ompt_start_trace" => start as _,
        b"ompt_pause_trace" => pause as _,
        b"ompt_flush_trace" => flush as _,
        b"ompt_stop_trace" => stop as _,
        b"ompt_advance_buffer_cursor" => advance as _,
        b"ompt_get_record_type" => record_type as _,
        b"ompt_get_record_ompt" => record as _,
        b"ompt_get_record_native" | b"ompt_get_record_abstract" => native_record as _,
        _ => std::ptr::null(),
    }
}

/// One for success, and zero if there is no such device.
fn with_tracer(device: usize, work: impl FnOnce(&Tracer)) -> c_int {
    Tracer::at(device).map(work).is_some().into()
}

extern "C" fn processors(device: usize) -> c_int {
    Tracer::at(device).map_or(0, |tracer| match tracer.device.is_cpu() {
        true => (crate::host::libomp::get().num_procs)(),
        false => tracer.device.properties.compute_units as c_int,
    })
}

extern "C" fn time(_device: usize) -> u64 {
    timing::now()
}

extern "C" fn translate_time(_device: usize, time: u64) -> f64 {
    timing::as_wall_time(time)
}

extern "C" fn set_trace(device: usize, enable: c_uint, callback: c_uint) -> c_int {
    match Tracer::at(device).map(|tracer| tracer.enable(callback, enable != 0)) {
        Some(true) => SET_ALWAYS,
        Some(false) => SET_NEVER,
        None => SET_ERROR,
    }
}

/// Every record is a standard one.
extern "C" fn set_native_trace() -> c_int {
    SET_NEVER
}

extern "C" fn native_record() -> usize {
    0
}

extern "C" fn start(device: usize, request: Option<Request>, complete: Option<Complete>) -> c_int {
    let Some((request, complete)) = request.zip(complete) else { return 0 };
    with_tracer(device, |tracer| tracer.start(request, complete))
}

extern "C" fn pause(device: usize, begin_pause: c_int) -> c_int {
    with_tracer(device, |tracer| tracer.pause(begin_pause != 0))
}

extern "C" fn flush(device: usize) -> c_int {
    with_tracer(device, Tracer::flush)
}

extern "C" fn stop(device: usize) -> c_int {
    with_tracer(device, Tracer::stop)
}

extern "C" fn advance(
    _device: usize,
    buffer: usize,
    size: usize,
    current: usize,
    next: Option<&mut usize>,
) -> c_int {
    let end_of_next =
        current.checked_sub(buffer).and_then(|offset| offset.checked_add(2 * RECORD_BYTES));
    let next = next.filter(|_| end_of_next.is_some_and(|end| end <= size));
    next.map(|next| *next = current + RECORD_BYTES).is_some().into()
}

extern "C" fn record_type(buffer: usize, current: usize) -> c_int {
    if record(buffer, current) == 0 { INVALID_RECORD } else { STANDARD_RECORD }
}

extern "C" fn record(buffer: usize, current: usize) -> usize {
    let is_a_record =
        current.checked_sub(buffer).is_some_and(|offset| offset.is_multiple_of(RECORD_BYTES));
    if buffer != 0 && is_a_record { current } else { 0 }
}
