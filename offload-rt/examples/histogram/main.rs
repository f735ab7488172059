//! Counts the bytes of a file on the best device, streaming it through two queues.
//!
//! `cargo run --release -p offload-rt --example histogram [FILE]`

#![forbid(unsafe_code)]

mod input;
mod kernel;
mod stream;

use offload_rt::{Device, MemoryKind};
use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

const MIB: f64 = (1 << 20) as f64;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let result = match &arguments[..] {
        [] => report(None),
        [path] => report(Some(path)),
        _ => Err("give one file, or none for a generated input".into()),
    };
    match result.and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("histogram: {error}");
            ExitCode::FAILURE
        }
    }
}

fn report(path: Option<&Path>) -> Result<String, Box<dyn Error>> {
    let mut input = input::Input::open(path)?;
    let device = Device::best()?;
    let start = Instant::now();
    let counts = stream::count_and_check(&device, &mut input)?;
    let seconds = start.elapsed().as_secs_f64();

    let total: u64 = counts.iter().sum();
    let mut lines = vec![
        format!("device      {device} ({})", device.properties().name),
        format!("input       {}: {total} bytes", input.name),
        format!("result      equal to a plain loop's; {}", describe(&counts)),
        format!("throughput  {:.0} MiB/s, with reading and checking", total as f64 / MIB / seconds),
    ];
    for kind in MemoryKind::ALL {
        let stats = device.stats(kind);
        if kind == MemoryKind::Device || stats.backing_calls > 0 {
            lines.push(format!(
                "pool        {kind:?} memory: at most {:.1} MiB live and {:.1} MiB reserved, {} driver calls",
                stats.peak_live_bytes as f64 / MIB,
                stats.peak_reserved_bytes as f64 / MIB,
                stats.backing_calls,
            ));
        }
    }
    Ok(lines.join("\n") + "\n")
}

fn describe(counts: &stream::Counts) -> String {
    match counts.iter().zip(0u8..=255).max().filter(|(count, _)| **count > 0) {
        Some((count, byte)) => format!("the commonest byte is {byte:#04x}, {count} times"),
        None => "there was nothing to count".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use offload_rt::Context;
    use std::fs::{self, File};
    use std::os::fd::AsRawFd;

    /// An empty file that goes when it is closed, and a path that leads to it until then.
    fn temporary_file() -> (File, PathBuf) {
        let name = format!("histogram-{}-{:?}", std::process::id(), std::thread::current().id());
        let path = std::env::temp_dir().join(name);
        let file = File::create_new(&path).unwrap();
        fs::remove_file(path).unwrap();
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        (file, path.into())
    }

    fn report_on(contents: &[u8]) -> String {
        let (mut file, path) = temporary_file();
        file.write_all(contents).unwrap();
        report(Some(&path)).unwrap()
    }

    #[test]
    fn files_of_ragged_sizes_are_counted() {
        assert!(
            report_on(b"").contains(": 0 bytes\nresult      equal to a plain loop's; there was")
        );
        assert!(report_on(b"hello").contains("0x6c, 2 times"));
        assert!(
            report_on(&[&[7; 9 << 20][..], b"\0\0\x07"].concat()).contains("0x07, 9437185 times")
        );
    }

    #[test]
    fn an_unreadable_file_is_named_in_the_error() {
        for path in ["no/such/file", "."] {
            let error = report(Some(Path::new(path))).unwrap_err().to_string();
            assert!(error.starts_with(&format!("cannot read {path}: ")), "{error}");
        }
    }

    #[test]
    fn memory_stays_flat_on_four_gibibytes() {
        let ((file, path), size) = (temporary_file(), (4 << 30) + 1);
        file.set_len(size).unwrap();
        let device = Context::new().device("host").unwrap();
        let mut input = input::Input::open(Some(&path)).unwrap();
        assert_eq!(stream::count_and_check(&device, &mut input).unwrap()[0], size);
        assert!(device.stats(MemoryKind::Device).peak_reserved_bytes <= 16 << 20);
    }
}
