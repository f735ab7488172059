//! Builds linked lists with `malloc` inside a kernel, and checks them with a plain loop.

use offload_rt::raw::{ArgumentPack, Convention, Coverage};
use offload_rt::{
    Device, Environment, ErrorKind, Launch, Len, MemoryKind, Reads, Result, Signature, Writes,
    include_program,
};

const BUCKETS: usize = 64;

fn main() -> Result<()> {
    let device = Device::best()?;
    let mailbox = match device.mailbox().heap(8 << 20).open() {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            println!("skipped: {error}");
            return Ok(());
        }
        opened => opened?,
    };
    let (queue, environment) = (device.queue()?, Environment::new().mailbox(&mailbox));
    let keys = Vec::from_iter((0..10_000u32).map(|index| index.wrapping_mul(2_654_435_761) >> 8));
    let (on_device, mut heads) = (queue.upload(&keys)?, queue.zeros::<u64>(BUCKETS)?);
    let mut sums = queue.zeros::<u64>(BUCKETS)?;
    let live_bytes = || queue.synchronize().map(|()| device.stats(MemoryKind::Device).live_bytes);
    let before = live_bytes()?;

    let signature =
        Signature::new((Reads::new(Len::ITEMS), Writes::new(Len::fixed(BUCKETS as u64))));
    // SAFETY: the program is this crate's. `insert` touches its buffers and what it allocates.
    let (module, insert) = unsafe {
        let module = device.load_program(&include_program!("lists"))?;
        (module.clone(), module.kernel("insert", signature.environment())?)
    };
    queue.launch(&insert, Launch::from(keys.len()).with(environment), (&on_device, &mut heads))?;
    let in_nodes = live_bytes()? - before;

    // `drain` follows the pointers in a buffer, so it has no safe signature.
    let drain = module.raw().kernel("drain", Convention::Grid)?;
    let mut geometry = drain.geometry_for(BUCKETS as u64, Coverage::Strided, None)?;
    let (provisions, mut pack) =
        (queue.raw().provide(&drain, &mut geometry, environment)?, ArgumentPack::new());
    provisions.push_to(&mut pack);
    pack.push_word(heads.address()).push_word(sums.address());
    // SAFETY: `heads` holds only the lists that `insert` has made, and both buffers are named.
    unsafe {
        queue.launch_raw(
            &drain,
            &geometry,
            pack.arguments(),
            &[(&mut heads).into(), (&mut sums).into()],
        )
    }?;
    drop(provisions);

    let mut expected = [0; BUCKETS];
    keys.iter().for_each(|key| expected[*key as usize % BUCKETS] += u64::from(*key));
    assert_eq!(queue.download(&sums)?.wait()?, expected);
    assert_eq!(live_bytes()?, before, "a node was not freed");
    println!("{device}: {} nodes in {in_nodes} bytes, all found again and freed", keys.len());
    mailbox.check()
}
