//! How many blocks and threads a region gets. The choices equal LLVM's, which programs are tuned to.

use crate::abi::{KernelArguments, KernelEnvironment};
use crate::image::Family;
use crate::settings::Settings;
use offload_rt::{Geometry, Properties};

// A kernel's mode. In the first two, each iteration of the loop is a team's.
const GENERIC: u8 = 1;
const GENERIC_MADE_SPMD: u8 = 3;
/// The kernel has no loop, so every iteration needs a thread.
const NO_LOOP: u8 = 6;

pub(super) struct Limits {
    usual_threads: u32,
    usual_blocks: u32,
    most_threads: u32,
    most_blocks: u32,
    warp: u32,
    block_memory: u32,
    fewest_threads: u64,
    reuses_blocks: bool,
}

impl Limits {
    pub(super) fn new(
        family: Family,
        properties: &Properties,
        kernel_threads: u32,
        settings: &Settings,
    ) -> Self {
        let (usual_threads, usual_blocks, most_blocks) = match family {
            Family::Amd => (
                256,
                settings.teams_per_unit * properties.compute_units,
                u32::MAX / properties.max_block[0].max(1),
            ),
            _ => (128, 3200, u32::MAX),
        };
        Self {
            usual_threads,
            usual_blocks,
            most_threads: properties.max_block[0]
                .min(kernel_threads)
                .min(settings.most_team_threads),
            most_blocks: properties.max_grid[0].min(most_blocks).min(settings.most_teams),
            warp: properties.subgroup_threads,
            block_memory: settings.block_memory,
            fewest_threads: settings.fewest_threads.into(),
            reuses_blocks: settings.reuses_blocks,
        }
    }

    pub(super) fn choose(
        &self,
        environment: Option<KernelEnvironment>,
        asked: &KernelArguments,
    ) -> Geometry {
        let teams = asked.team_counts();
        let geometry = match environment.filter(|environment| environment.mode != 0) {
            None => Geometry::new(
                teams.map(|count| count.max(1)),
                asked.threads.map(|count| count.max(1)),
            ),
            Some(environment) => {
                let threads = self.threads(environment, asked.threads[0]);
                let (blocks, threads) = match teams[0] {
                    0 => self.spread(
                        environment.mode,
                        asked.trip_count,
                        threads.into(),
                        asked.threads[0] > 0,
                    ),
                    teams => (teams.into(), threads.into()),
                };
                // Fewer blocks would leave iterations out.
                let most = if environment.mode == NO_LOOP && teams[0] == 0 {
                    u32::MAX
                } else {
                    self.most_blocks
                };
                Geometry::linear(blocks.clamp(1, most.into()) as u32, threads as u32)
            }
        };
        geometry.with_block_memory(asked.block_memory.max(self.block_memory))
    }

    fn threads(&self, environment: KernelEnvironment, asked: u32) -> u32 {
        let wanted = match asked {
            0 => self.usual_threads.max(environment.least_threads),
            // The team's main thread has a warp to itself.
            _ if environment.mode == GENERIC => asked.saturating_add(self.warp),
            _ => asked,
        };
        let bound = Some(environment.most_threads).filter(|most| *most > 0).unwrap_or(u32::MAX);
        wanted.min(bound).min(self.most_threads).max(1)
    }

    /// Blocks, and threads in each, for a loop of `trips` iterations.
    fn spread(&self, mode: u8, trips: u64, threads: u64, are_threads_fixed: bool) -> (u64, u64) {
        let usual = u64::from(self.usual_blocks);
        let most = if self.reuses_blocks { usual } else { u64::MAX };
        match mode {
            NO_LOOP => (trips.div_ceil(threads), threads),
            _ if trips == 0 => (usual, threads),
            GENERIC | GENERIC_MADE_SPMD => (trips.min(most), threads),
            _ => {
                let fewest =
                    if are_threads_fixed { threads } else { threads.min(self.fewest_threads) };
                let filling = trips.div_ceil(usual).min(threads).next_power_of_two().min(threads);
                let threads = if trips < usual * fewest { fewest } else { filling };
                (trips.div_ceil(threads).min(most), threads)
            }
        }
    }
}
