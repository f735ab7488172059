//! The launches of a kernel that is written in Rust: their geometry, their checks and their arguments.

use super::arguments::Bound;
use super::signature::{Launch, too_short};
use crate::raw::{self, DevicePtr, FaultReport};
use crate::{Environment, ErrorKind, Geometry, Result};
use offload_hal::ArgumentPack;
use offload_kernel::{Definition, Grid, Interface};
use smallvec::SmallVec;
use std::ops::Range;

#[derive(Debug)]
pub(crate) struct Generated {
    pub(crate) describe: fn() -> Definition,
    pub(crate) interface: Interface,
    /// How many chunks fill the device.
    pub(crate) chunks: u64,
    /// The pieces of the arguments that a GPU's code takes. The CPU takes them whole.
    pub(crate) pieces: Option<Vec<Range<usize>>>,
    /// The number under which it reports faults, if it does so through memory.
    pub(crate) reports_as: Option<u32>,
}

/// What the runtime adds to a launch's arguments.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings {
    pub(crate) reduction: DevicePtr,
    pub(crate) report: Option<FaultReport>,
}

impl Generated {
    #[inline]
    pub(crate) fn plan(
        &self,
        kernel: &raw::Kernel,
        launch: &Launch<'_>,
    ) -> Result<(Grid, Geometry)> {
        if launch.geometry.is_some() || launch.environment.is_some() {
            let why =
                "its parameters decide its geometry and its environment; give just its extent";
            return Err(kernel.refuse(ErrorKind::InvalidGeometry, why.into()));
        }
        let is_cpu = self.pieces.is_none();
        let grid = self.interface.grid(launch.extent, self.chunks, is_cpu).map_err(|why| {
            let why = format!("a launch over {:?} is too large: {why}", launch.extent);
            kernel.refuse(ErrorKind::InvalidGeometry, why)
        })?;
        // A reduction over nothing still has a result.
        let blocks = grid.blocks().max((self.interface.reduction_bytes() > 0).into());
        let threads = if is_cpu { 1 } else { self.interface.threads() };
        Ok((grid, Geometry::linear(blocks as u32, threads)))
    }

    /// What a launch needs for the kernel's totals.
    #[inline]
    pub(crate) fn environment(&self) -> Option<Environment<'static>> {
        let bytes = self.interface.reduction_bytes();
        (bytes > 0).then(|| Environment::new().reduction(bytes))
    }

    #[inline]
    pub(crate) fn reports_faults(&self) -> bool {
        self.reports_as.is_some()
    }

    #[inline]
    pub(crate) fn check_lengths<Use: Copy>(
        &self,
        kernel: &raw::Kernel,
        grid: &Grid,
        arguments: &[Bound<'_, Use>],
    ) -> Result<()> {
        for (index, (argument, declared)) in
            arguments.iter().zip(self.interface.arguments()).enumerate()
        {
            let least = self.interface.least_len(declared, grid);
            if let Bound::Buffer { len, .. } = *argument
                && (len as u64) < least
            {
                return Err(too_short(kernel, index, len, least, grid.items()));
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn pack<Use: Copy>(
        &self,
        mut grid: Grid,
        Surroundings { reduction, report }: Surroundings,
        arguments: &[Bound<'_, Use>],
        pack: &mut ArgumentPack,
    ) {
        grid.reduction = reduction.0;
        if let Some((report, number)) = report.zip(self.reports_as) {
            (grid.report, grid.report_as) = (report.address.0, [number, report.position]);
        }
        let mut all = SmallVec::<[u8; 512]>::from_slice(bytemuck::bytes_of(&grid));
        for argument in arguments {
            match *argument {
                Bound::Buffer { address, len, .. } => {
                    all.extend_from_slice(bytemuck::bytes_of(&[address, len as u64]));
                }
                Bound::Scalar(bytes) => {
                    all.extend_from_slice(bytes);
                    all.resize(all.len().next_multiple_of(8), 0);
                }
            }
        }
        match &self.pieces {
            None => _ = pack.push(&all, 8),
            Some(pieces) => pieces.iter().for_each(|it| _ = pack.push(&all[it.clone()], it.len())),
        }
    }
}
