//! Kernels from the portable source on the CPU, beside the same loops under OpenMP.

use crate::c_peer;
use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::{Result, ensure};
use offload_build::{Compiler, Target};
use offload_rt::{Device, Image, Kernel, Len, Reads, Scalar, Signature, Writes};
use portable::{Poisson, Solver};

const ITERATIONS: usize = 40;
const TRIAD_ITEMS: usize = 32 << 20;
const HALF_ITEMS: usize = 1 << 20;
const HALF_ROUNDS: usize = 200;

type HalfAxpy = unsafe extern "C" fn(f32, *const u16, *mut u16, usize);
type Triad = unsafe extern "C" fn(*const f32, *const f32, *mut f32, f32, usize);
type Solve = unsafe extern "C" fn(*const f32, *const u32, *const f32, *mut f32, usize, usize);

struct Peer {
    half_axpy: HalfAxpy,
    triad: Triad,
    solve: Solve,
}

impl Peer {
    fn build(compiler: &str) -> Result<Self> {
        let library = c_peer::build(compiler, include_str!("peer.c"), &[])?;
        // SAFETY: those are the functions' types.
        unsafe {
            Ok(Self {
                half_axpy: *library.get("half_axpy")?,
                triad: *library.get("triad")?,
                solve: *library.get("solve")?,
            })
        }
    }
}

/// An OpenMP runtime's threads spin for a while after a region, and would slow the next rival.
fn in_milliseconds(work: impl FnOnce()) -> f64 {
    let time = per_operation(1_000_000, work);
    std::thread::sleep(std::time::Duration::from_millis(220));
    time
}

/// Rust has no stable type for halves, so these buffers hold their bits.
type HalfKernel = Kernel<(Scalar<f32>, Reads<u16>, Writes<u16>)>;

fn half_axpy(device: &Device) -> Result<HalfKernel> {
    let source = tempfile::NamedTempFile::new()?;
    std::fs::write(&source, include_str!("halves.c"))?;
    let image = Compiler::new().compile(&source, &Target::Host)?;
    let parameters = (Scalar::new(), Reads::new(Len::ITEMS), Writes::new(Len::ITEMS));
    // SAFETY: the kernel reads one half and updates one for each item, as the signature says.
    Ok(unsafe {
        device.load(Image::Binary(&image))?.kernel("half_axpy", Signature::new(parameters))
    }?)
}

pub fn run(report: &mut Report) -> Result<()> {
    let peers = match (Peer::build("clang-22"), Peer::build("gcc")) {
        (Ok(clang), Ok(gcc)) => [clang, gcc],
        (Err(why), _) | (_, Err(why)) => {
            report.skip("portable", why);
            return Ok(());
        }
    };
    let device = Device::open("host")?;
    let mut compare = |work: String, ours: &mut dyn FnMut(), theirs: &dyn Fn(&Peer)| {
        let [ours, clang, gcc] = medians([
            &mut || in_milliseconds(&mut *ours),
            &mut || in_milliseconds(|| theirs(&peers[0])),
            &mut || in_milliseconds(|| theirs(&peers[1])),
        ]);
        let best = if clang < gcc { "OpenMP, clang" } else { "OpenMP, gcc" };
        report.add(work, "ms", ours).beside(best, clang.min(gcc)).ratio_at_least(0.9);
    };
    for side in [32, 64, 128] {
        let problem = Poisson::on_cube(side);
        let (solver, rows) = (Solver::new(&device, &problem)?, problem.right_side.len());
        // The peer gets memory from the same pool, so that page sizes play no part.
        let queue = &solver.queue;
        let (values, columns) = (queue.upload(&problem.values)?, queue.upload(&problem.columns)?);
        let (work, b) = (queue.zeros::<f32>(4 * rows)?, problem.right_side.as_ptr());
        queue.synchronize()?;
        let [values_at, columns_at, work_at] =
            [values.address().0, columns.address().0, work.address().0];
        compare(
            format!("{ITERATIONS} iterations of conjugate gradient on {side}³"),
            &mut || solver.solve(0.0, ITERATIONS, || {}).and_then(|_| queue.synchronize()).unwrap(),
            // SAFETY: the buffers are idle, and as long as the function needs.
            &|peer| unsafe {
                (peer.solve)(values_at as _, columns_at as _, b, work_at as _, rows, ITERATIONS)
            },
        );
        let ours = queue.download(&solver.solve(0.0, ITERATIONS, || {})?.x)?.wait()?;
        let theirs = queue.download(work.slice(..rows)?)?.wait()?;
        let ratio = problem.relative_residual(&ours) / problem.relative_residual(&theirs);
        ensure!(
            (0.5..2.0).contains(&ratio),
            "the two solves disagree: residuals differ by {ratio}"
        );
    }
    let solver = Solver::new(&device, &Poisson::on_cube(1))?;
    let queue = &solver.queue;
    let vector = || queue.upload(&vec![1.0f32; TRIAD_ITEMS]);
    let vectors = [vector()?, vector()?, vector()?];
    let [x, y, z] = vectors.each_ref().map(|vector| vector.address().0);
    compare(
        "triad over 3 × 128 MiB".into(),
        &mut || {
            solver.triad(&vectors[0], 2.0, &vectors[1]).and_then(|_| queue.synchronize()).unwrap()
        },
        // SAFETY: the buffers are idle, and that long.
        &|peer| unsafe { (peer.triad)(x as _, y as _, z as _, 2.0, TRIAD_ITEMS) },
    );

    // It fits in the caches, so that the instructions decide. Both add 1 until 2048, and stay there.
    let (one, kernel) = (0x3c00_u16, half_axpy(&device)?);
    let ones = || queue.upload(&vec![one; HALF_ITEMS]);
    let (x, mut ours, theirs) = (ones()?, ones()?, ones()?);
    queue.synchronize()?;
    let [x_at, y_at] = [x.address().0, theirs.address().0];
    compare(
        format!("{HALF_ROUNDS} f16 axpys over 2 × 2 MiB"),
        &mut || {
            for _ in 0..HALF_ROUNDS {
                queue.run(&kernel, HALF_ITEMS, (1.0, &x, &mut ours)).unwrap();
            }
        },
        &|peer| {
            for _ in 0..HALF_ROUNDS {
                // SAFETY: the buffers are idle, and that long.
                unsafe { (peer.half_axpy)(1.0, x_at as _, y_at as _, HALF_ITEMS) };
            }
        },
    );
    ensure!(queue.download(&ours)?.wait()?.iter().all(|sum| *sum > one), "the axpy did nothing");
    Ok(())
}
