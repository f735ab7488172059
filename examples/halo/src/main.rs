//! Heat on a torus, with a band of rows for each MPI rank: `mpirun -n 2 halo`.
//!
//! `Device::best` follows the launcher's local rank, so each rank gets a device of its own.

use mpi::point_to_point::send_receive_into;
use mpi::traits::{Communicator, Root};
use offload_rt::{Device, Len, Reads, Signature, Writes, include_program};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;

/// As in the kernel.
const WIDTH: usize = 256;
const HEIGHT: usize = 240;
const STEPS: usize = 100;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let universe = mpi::initialize().ok_or("MPI has been started already")?;
    let world = universe.world();
    let (rank, ranks) = (world.rank(), world.size());
    if !HEIGHT.is_multiple_of(ranks as usize) {
        return Err(format!("the number of ranks must divide {HEIGHT}").into());
    }
    let [above, below] = [ranks - 1, 1].map(|step| world.process_at_rank((rank + step) % ranks));

    let device = Device::best()?;
    // One write, so that the ranks' lines do not mix.
    std::io::stderr().write_all(format!("rank {rank} is on {device}\n").as_bytes())?;
    let signature = Signature::new((
        Reads::<f32>::new(Len::ITEMS.plus(2 * WIDTH as u64)),
        Writes::new(Len::ITEMS),
    ));
    // SAFETY: the program is this crate's, and keeps to the signature for whole rows.
    let diffuse =
        unsafe { device.load_program(&include_program!("heat"))?.kernel("diffuse", signature) }?;

    // The band lies between two halo rows, which mirror the neighbours' edges.
    let (queue, cells) = (device.queue()?, WIDTH * HEIGHT / ranks as usize);
    let (band, first) = (WIDTH..WIDTH + cells, rank as usize * cells);
    let start = Vec::from_iter((first..first + cells).map(|cell| (cell * cell % 1009) as f32));
    let (mut grid, mut next) = (queue.zeros(cells + 2 * WIDTH)?, queue.zeros(cells + 2 * WIDTH)?);
    queue.write(grid.slice_mut(band.clone())?, &start)?;

    let (mut edge, mut halo) = ([0.0f32; WIDTH], [0.0f32; WIDTH]);
    for _ in 0..STEPS {
        for (edge_at, to, halo_at, from) in
            [(WIDTH, &above, band.end, &below), (cells, &below, 0, &above)]
        {
            queue.read(&mut edge, grid.slice(edge_at..edge_at + WIDTH)?)?;
            send_receive_into(&edge[..], to, &mut halo[..], from);
            queue.write(grid.slice_mut(halo_at..halo_at + WIDTH)?, &halo)?;
        }
        queue.launch(&diffuse, cells, (&grid, next.slice_mut(band.clone())?))?;
        std::mem::swap(&mut grid, &mut next);
    }

    let (own, root) = (queue.download(grid.slice(band)?)?.wait()?, world.process_at_rank(0));
    if rank > 0 {
        root.gather_into(&own[..]);
        return Ok(());
    }
    let (mut whole, mut digest) = (vec![0.0f32; WIDTH * HEIGHT], DefaultHasher::new());
    root.gather_into_root(&own[..], &mut whole[..]);
    whole.iter().for_each(|cell| cell.to_bits().hash(&mut digest));
    let mean = whole.iter().map(|cell| f64::from(*cell)).sum::<f64>() / whole.len() as f64;
    println!("mean {mean:.3}, digest {:016x}", digest.finish());
    Ok(())
}
