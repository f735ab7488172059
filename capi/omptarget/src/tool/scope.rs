//! Reporting one construct or routine, and the operations in it.
//!
//! An event goes to its EMI callback if the tool has one, and otherwise to its plain one.

use super::connection::{self, Data, is_attached};
use super::lifetime;
use super::record::{
    Construct, ConstructDetails, DataDetails, DataOperation, Details, Endpoint, KernelDetails,
    Operation, Place, Traced,
};
use super::timing::{self, Sequence, Timing};
use super::tracer::Tracer;
use crate::devices::Device;
use crate::host::process;
use offload_rt::raw::Queue;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Where the program has called this library.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    return_address: usize,
    /// The routine's work is done later, in a task.
    is_asynchronous: bool,
}

/// A construct or a routine that is being reported. It ends when it is dropped, after its work.
pub(crate) struct Scope {
    tracer: &'static Tracer,
    caller: Caller,
    /// The construct's kind. `None` for a routine.
    kind: Option<c_int>,
    /// Zero for a routine.
    id: u64,
    task_data: Data,
    target_task_data: Data,
    /// The tool's own word for the construct. The scope is boxed, since the tool may keep its address.
    data: Cell<u64>,
    /// A GPU's operations can be timed only once they are over.
    unrecorded: RefCell<Vec<(Operation, Timing)>>,
}

/// No two constructs or operations have the same.
fn new_id() -> u64 {
    // Only a count, hence Relaxed.
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Caller {
    /// `None` without a tool. It must be asked on the program's own call.
    #[inline(always)]
    pub(crate) fn if_reported() -> Option<Self> {
        is_attached().then(Self::find)
    }

    #[cold]
    fn find() -> Self {
        Self { return_address: process::outside_caller().unwrap_or(0), is_asynchronous: false }
    }

    pub(crate) fn asynchronous(self) -> Self {
        Self { is_asynchronous: true, ..self }
    }
}

impl Scope {
    #[cold]
    pub(crate) fn of_routine(caller: Caller, device: &'static Device) -> Box<Self> {
        lifetime::initialize(device);
        Box::new(Self {
            tracer: Tracer::of(device),
            caller,
            kind: None,
            id: 0,
            task_data: null_mut(),
            target_task_data: null_mut(),
            data: Cell::new(0),
            unrecorded: RefCell::default(),
        })
    }

    #[cold]
    pub(crate) fn of_construct(
        caller: Caller,
        device: &'static Device,
        construct: Construct,
    ) -> Box<Self> {
        let (mut scope, libomp) = (Self::of_routine(caller, device), connection::functions());
        (scope.kind, scope.id) = (Some(construct as c_int), new_id());
        // The first of these registers the thread with libomp, if need be, as the second needs.
        scope.target_task_data = (libomp.target_task_data)();
        scope.task_data = (libomp.task_data)();
        scope.report_construct(Endpoint::Begin);
        scope
    }

    /// What the plain callbacks and the records know the construct by. The tool's own word comes first.
    fn target_id(&self) -> u64 {
        if self.data.get() != 0 { self.data.get() } else { self.id }
    }

    fn report_construct(&self, endpoint: Endpoint) {
        let Some(kind) = self.kind else { return };
        let (device, return_address) =
            (self.tracer.device.number as c_int, self.caller.return_address);
        let (task, target_task, at) = (self.task_data, self.target_task_data, endpoint as c_int);
        // SAFETY: the tool has registered the callbacks. The task's word is null, or lasts as long as the task.
        let task_id = unsafe {
            if let Some(callback) = connection::on_target_emi() {
                callback(kind, at, device, task, target_task, self.data.as_ptr(), return_address);
            } else if let Some(callback) = connection::on_target() {
                callback(kind, at, device, task, self.target_id(), return_address);
            }
            task.as_ref().copied().unwrap_or(0)
        };
        let target_id = self.target_id();
        let construct =
            ConstructDetails { kind, endpoint, device, task_id, target_id, return_address };
        self.tracer.add(Traced::Constructs, timing::now(), target_id, Details { construct });
    }

    /// Reports a data operation around `work`, which does it, or submits it to `queue`.
    pub(crate) fn data_operation<T>(
        &self,
        operation: DataOperation,
        [from, to]: [Place; 2],
        bytes: usize,
        queue: Option<&Queue>,
        work: impl FnOnce() -> T,
    ) -> T {
        self.around_data(operation, [from, to], bytes, queue, |_| work())
    }

    /// Reports an allocation around `work`, which gives its address on the device.
    pub(crate) fn allocation(&self, host: usize, bytes: usize, work: impl FnOnce() -> u64) -> u64 {
        let places = [Place::on_host(host), Place::on(self.tracer.device, 0)];
        self.around_data(DataOperation::Allocate, places, bytes, None, |to| {
            to.address = work() as usize;
            to.address as u64
        })
    }

    /// Reports that the device's memory at `address` is freed by `work`.
    pub(crate) fn deletion<T>(&self, address: u64, bytes: usize, work: impl FnOnce() -> T) -> T {
        let places = [Place::on(self.tracer.device, address), Place::NOWHERE];
        self.data_operation(DataOperation::Delete, places, bytes, None, work)
    }

    fn around_data<T>(
        &self,
        operation: DataOperation,
        [from, mut to]: [Place; 2],
        bytes: usize,
        queue: Option<&Queue>,
        work: impl FnOnce(&mut Place) -> T,
    ) -> T {
        let Caller { return_address, is_asynchronous } = self.caller;
        let (kind, id) = (operation.number(is_asynchronous), Cell::new(new_id()));
        let (emi, plain) = (connection::on_data_operation_emi(), connection::on_data_operation());
        // The plain callback comes at the end, when an allocation has its address. But by then a freed
        // address may have been reported as allocated again.
        let plain_comes_first = operation == DataOperation::Delete;
        // SAFETY: the tool has registered the callbacks, and the words outlast each call.
        let report = |endpoint: Endpoint, to: Place| unsafe {
            let (task, data, at) = (self.target_task_data, self.data.as_ptr(), endpoint as c_int);
            if let Some(callback) = emi {
                callback(
                    at,
                    task,
                    data,
                    id.as_ptr(),
                    kind,
                    from.address,
                    from.device,
                    to.address,
                    to.device,
                    bytes,
                    return_address,
                );
            } else if let Some(callback) =
                plain.filter(|_| matches!(endpoint, Endpoint::Begin) == plain_comes_first)
            {
                callback(
                    self.target_id(),
                    id.get(),
                    kind,
                    from.address,
                    from.device,
                    to.address,
                    to.device,
                    bytes,
                    return_address,
                );
            }
        };
        report(Endpoint::Begin, to);
        let (result, timing) = self.timed(Traced::DataOperations, queue, || work(&mut to));
        report(Endpoint::End, to);
        let details =
            DataDetails { id: id.get(), kind, from, to, bytes, end_time: 0, return_address };
        self.note(Operation::Data(details), timing);
        result
    }

    /// Reports a launch around `work`. `teams` are how many were asked for, and how many there are.
    pub(crate) fn launch<T>(
        &self,
        teams: [u32; 2],
        queue: Option<&Queue>,
        work: impl FnOnce() -> T,
    ) -> T {
        let ([requested_teams, granted_teams], id) = (teams, Cell::new(new_id()));
        let emi = connection::on_submit_emi();
        // SAFETY: the tool has registered the callbacks, and the words outlast each call.
        let report = |endpoint: Endpoint| unsafe {
            if let Some(callback) = emi {
                callback(endpoint as c_int, self.data.as_ptr(), id.as_ptr(), requested_teams);
            } else if let (Endpoint::Begin, Some(callback)) = (endpoint, connection::on_submit()) {
                callback(self.target_id(), id.get(), requested_teams);
            }
        };
        report(Endpoint::Begin);
        let (result, timing) = self.timed(Traced::Kernels, queue, work);
        report(Endpoint::End);
        let details = KernelDetails { id: id.get(), requested_teams, granted_teams, end_time: 0 };
        self.note(Operation::Kernel(details), timing);
        result
    }

    fn timed<T>(
        &self,
        traced: Traced,
        queue: Option<&Queue>,
        work: impl FnOnce() -> T,
    ) -> (T, Option<Timing>) {
        if !self.tracer.wants(traced) {
            return (work(), None);
        }
        let (result, timing) = timing::measure(queue, work);
        (result, Some(timing))
    }

    fn note(&self, operation: Operation, timing: Option<Timing>) {
        self.unrecorded.borrow_mut().extend(timing.map(|timing| (operation, timing)));
    }
}

impl Drop for Scope {
    #[cold]
    fn drop(&mut self) {
        let mut sequence = Sequence::default();
        for (operation, timing) in self.unrecorded.take() {
            let during = sequence.place(timing);
            let (traced, details) = operation.ended_at(during.end);
            self.tracer.add(traced, during.start, self.target_id(), details);
        }
        self.report_construct(Endpoint::End);
    }
}
