//! Recording a launch.

use super::handles::{Operand, Region};
use super::step::Values;
use super::{GraphArguments, GraphBuilder};
use crate::kernel::{Bound, Declaration, UntypedSignature};
#[cfg(feature = "kernels")]
use crate::kernel::{Generated, Surroundings};
use crate::raw::{self, EnvironmentLayout};
use crate::{ErrorKind, Kernel, Launch, Parameters, Result};
use offload_hal::{ArgumentPack, Command, DevicePtr, Extent};
use offload_queue::Access;
use smallvec::SmallVec;

/// All of a launch but its operands.
struct RecordedLaunch {
    kernel: raw::Kernel,
    signature: UntypedSignature,
    items: u64,
    environment: Option<RecordedEnvironment>,
    /// How many of the step's operands are arguments. The environment's temporaries follow them.
    arguments: usize,
}

struct RecordedEnvironment {
    layout: EnvironmentLayout,
    /// The reduction buffer, and the memory that stands in for block memory.
    temporaries: [Option<Region>; 2],
    mailbox: DevicePtr,
}

impl RecordedLaunch {
    /// Checks the buffers' lengths, which may depend on scalars, and lays the arguments out.
    fn pack(&self, operands: &[Operand], values: &Values, pack: &mut ArgumentPack) -> Result<()> {
        let arguments = bind(&operands[..self.arguments], values);
        self.signature.check_lengths(&self.kernel, self.items, &arguments)?;
        if let Some(RecordedEnvironment { layout, temporaries, mailbox }) = &self.environment {
            let address = |region| values.place(region).address;
            layout.push_to(
                pack,
                temporaries.map(|it| it.map_or(DevicePtr::NULL, address)),
                *mailbox,
            );
        }
        self.signature.pack(self.items, &arguments, pack);
        Ok(())
    }
}

/// The arguments that the operands come to.
fn bind<'a>(operands: &'a [Operand], values: &'a Values) -> SmallVec<[Bound<'a, ()>; 16]> {
    let bind = |operand| match operand {
        &Operand::Buffer(region, _, len) => {
            Bound::Buffer { used: (), address: values.place(region).address.0, len }
        }
        scalar => Bound::Scalar(values.bytes(scalar)),
    };
    operands.iter().map(bind).collect()
}

/// On a queue, the borrow checker sees to this.
fn check_no_aliasing(kernel: &raw::Kernel, operands: &[Operand]) -> Result<()> {
    let buffers = operands.iter().enumerate().filter_map(|(index, operand)| match *operand {
        Operand::Buffer(region, access, _) => Some((index, region, access)),
        _ => None,
    });
    for (index, written, _) in buffers.clone().filter(|(.., access)| *access == Access::Write) {
        let overlaps = |(other, region, _): &(usize, Region, Access)| {
            *other != index && region.slot == written.slot && region.bytes.overlaps(written.bytes)
        };
        if let Some((other, ..)) = buffers.clone().find(overlaps) {
            let why = format!("argument {index} is written, and overlaps argument {other}");
            return Err(kernel.refuse(ErrorKind::InvalidArgument, why));
        }
    }
    Ok(())
}

impl GraphBuilder {
    /// Records a [launch](crate::Queue::launch). An argument that the kernel writes must overlap no
    /// other. A reduction buffer that the launch needs is one of the graph's temporaries.
    pub fn launch<'a, P: Parameters>(
        &mut self,
        kernel: &Kernel<P>,
        launch: impl Into<Launch<'a>>,
        arguments: impl GraphArguments<P>,
    ) -> Result<()> {
        self.record(kernel.raw(), kernel.declaration(), launch.into(), arguments.to_operands())
    }

    fn record(
        &mut self,
        kernel: &raw::Kernel,
        declaration: &Declaration,
        launch: Launch<'_>,
        operands: Vec<Operand>,
    ) -> Result<()> {
        self.check_operands("launch", &operands)?;
        check_no_aliasing(kernel, &operands)?;
        match declaration {
            Declaration::Signature(it) => self.record_launch(kernel, it, launch, operands),
            #[cfg(feature = "kernels")]
            Declaration::Generated(it) => self.record_generated(kernel, it, launch, operands),
        }
    }

    #[cfg(feature = "kernels")]
    fn record_generated(
        &mut self,
        kernel: &raw::Kernel,
        generated: &std::sync::Arc<Generated>,
        launch: Launch<'_>,
        mut operands: Vec<Operand>,
    ) -> Result<()> {
        let (grid, mut geometry) = generated.plan(kernel, &launch)?;
        let lay_out = |asked: crate::Environment<'_>| asked.lay_out(kernel, &mut geometry);
        let layout = generated.environment().map(lay_out).transpose()?;
        let (count, mut pack) = (operands.len(), ArgumentPack::new());
        let arguments = bind(&operands, self.values());
        generated.check_lengths(kernel, &grid, &arguments)?;
        let nothing = Surroundings { reduction: DevicePtr::NULL, report: None };
        generated.pack(grid, nothing, &arguments, &mut pack);
        drop(arguments);
        kernel.check_launch(&self.device, &geometry, pack.arguments())?;
        if geometry.grid.contains(&0) {
            return Ok(());
        }

        let [reduction, _] = layout.map_or(Ok([None; 2]), |it| self.add_environment(it))?;
        operands.extend(reduction.map(|region| Operand::Buffer(region, Access::Write, 0)));
        self.reports_faults |= generated.reports_faults();
        self.modules.push(kernel.keep_loaded());
        let (kernel, generated) = (kernel.clone(), std::sync::Arc::clone(generated));
        self.add_step(operands, move |operands, values, list| {
            let reduction = reduction.map_or(DevicePtr::NULL, |it| values.place(it).address);
            let surroundings = Surroundings { reduction, report: values.fault_report };
            let mut pack = ArgumentPack::new();
            generated.pack(grid, surroundings, &bind(&operands[..count], values), &mut pack);
            let kernel = kernel.info().handle;
            list.push(Command::Launch { kernel, geometry: &geometry, arguments: pack.arguments() });
            Ok(())
        });
        Ok(())
    }

    fn record_launch(
        &mut self,
        kernel: &raw::Kernel,
        signature: &UntypedSignature,
        launch: Launch<'_>,
        mut operands: Vec<Operand>,
    ) -> Result<()> {
        let mut geometry = signature.geometry(kernel, &launch)?;
        let asked = signature.environment(kernel, &launch, &mut geometry)?;
        let layout = asked.map(|asked| asked.lay_out(kernel, &mut geometry)).transpose()?;
        let mailbox = asked.and_then(|asked| asked.mailbox);
        let slots = mailbox.map_or(Ok(DevicePtr::NULL), |it| it.slots_on(&self.device))?;

        let environment = layout.map(|layout| RecordedEnvironment {
            layout,
            temporaries: [None; 2],
            mailbox: slots,
        });
        let (items, arguments) = (launch.items, operands.len());
        let mut recorded = RecordedLaunch {
            kernel: kernel.clone(),
            signature: signature.clone(),
            items,
            environment,
            arguments,
        };
        let mut pack = ArgumentPack::new();
        recorded.pack(&operands, self.values(), &mut pack)?;
        kernel.check_launch(&self.device, &geometry, pack.arguments())?;
        if geometry.grid.contains(&0) {
            return Ok(());
        }

        if let Some(environment) = &mut recorded.environment {
            environment.temporaries = self.add_environment(environment.layout)?;
            let written = environment.temporaries.into_iter().flatten();
            operands.extend(written.map(|region| Operand::Buffer(region, Access::Write, 0)));
        }
        if let Some(mailbox) = mailbox.filter(|it| !self.mailboxes.iter().any(|known| known.is(it)))
        {
            self.mailboxes.push(mailbox.clone());
        }
        self.modules.push(kernel.keep_loaded());
        self.add_step(operands, move |operands, values, list| {
            let mut pack = ArgumentPack::new();
            recorded.pack(operands, values, &mut pack)?;
            let kernel = recorded.kernel.info().handle;
            list.push(Command::Launch { kernel, geometry: &geometry, arguments: pack.arguments() });
            Ok(())
        });
        Ok(())
    }

    /// Declares an environment's temporaries, and records the zeroing of the reduction's count.
    fn add_environment(&mut self, layout: EnvironmentLayout) -> Result<[Option<Region>; 2]> {
        let temporaries = layout
            .sizes
            .map(|size| (size > 0).then(|| self.add_temporary(size, EnvironmentLayout::ALIGNMENT)));
        if let [Some(reduction), _] = temporaries {
            let count = Extent::linear(EnvironmentLayout::COUNT_BYTES);
            self.fill_rows(
                (reduction, raw::Pitch::packed(count)),
                count,
                Operand::Constant([0].into()),
            )?;
        }
        Ok(temporaries)
    }
}
