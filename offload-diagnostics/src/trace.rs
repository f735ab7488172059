//! A timeline in Chrome's trace format, written as it happens.
//!
//! The file is a JSON array that ends after a whole event at all times. Perfetto opens it without
//! its closing bracket, as after a crash.

use crate::OutputFile;
use std::collections::HashSet;
use std::fmt::{self, Display, Write as _, from_fn};
use std::io::{self, Write as _};
use std::ops::Range;
use std::time::{Duration, Instant};

const BUFFER_BYTES: usize = 64 << 10;
/// Past this many, names are forgotten and written again.
const REMEMBERED_TRACKS: usize = 4096;
/// Threads are numbered from here, after the queues.
const FIRST_THREAD: u64 = 1 << 30;

/// A row of a device's part of the timeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Track {
    /// The queue with this number.
    Queue(u64),
    /// What the thread with this number does itself.
    Thread(u64),
}

/// A timeline that is being written. It takes bounded memory.
#[derive(Debug)]
pub struct Trace {
    /// After a failure, nothing more is written.
    file: io::Result<OutputFile>,
    buffer: String,
    origin: Instant,
    devices: Vec<String>,
    named: HashSet<(usize, Track)>,
}

/// `text` as a JSON string.
fn quoted(text: &str) -> String {
    format!("\"{}\"", json_escape::escape_str(text))
}

fn object(fields: &[(&str, u64)]) -> impl Display {
    from_fn(move |f| {
        f.write_char('{')?;
        for (at, (name, value)) in fields.iter().enumerate() {
            write!(f, "{}{}:{value}", if at == 0 { "" } else { "," }, quoted(name))?;
        }
        f.write_char('}')
    })
}

fn microseconds(time: Duration) -> impl Display {
    from_fn(move |f| write!(f, "{}.{:03}", time.as_micros(), time.subsec_nanos() % 1000))
}

impl Trace {
    /// Times count from `origin`.
    pub fn new(file: OutputFile, origin: Instant) -> Self {
        let buffer = r#"[{"ph":"M","pid":0,"name":"offload_timeline","args":{"version":1}}"#.into();
        let (devices, named) = Default::default();
        let mut trace = Self { file: Ok(file), buffer, origin, devices, named };
        trace.flush();
        trace
    }

    /// Adds something that took time.
    pub fn span(
        &mut self,
        (device, track): (&str, Track),
        (category, name): (&str, &str),
        during: Range<Instant>,
        details: &[(&str, u64)],
    ) {
        let (pid, tid) = self.row(device, track);
        self.add(format_args!(
            r#""ph":"X","pid":{pid},"tid":{tid},"cat":{},"name":{},"ts":{},"dur":{},"args":{}"#,
            quoted(category),
            quoted(name),
            microseconds(during.start - self.origin),
            microseconds(during.end - during.start),
            object(details)
        ));
    }

    /// Sets a group of counters.
    pub fn count(&mut self, device: &str, name: &str, at: Instant, values: &[(&str, u64)]) {
        let (pid, time) = (self.device(device), microseconds(at - self.origin));
        let (name, values) = (quoted(name), object(values));
        self.add(format_args!(r#""ph":"C","pid":{pid},"name":{name},"ts":{time},"args":{values}"#));
    }

    /// Ends the file, and reports the first write that failed.
    pub fn finish(mut self) -> io::Result<()> {
        self.buffer.push_str("\n]\n");
        self.flush();
        self.file.map(drop)
    }

    fn device(&mut self, name: &str) -> usize {
        if let Some(index) = self.devices.iter().position(|known| known == name) {
            return index + 1;
        }
        self.devices.push(name.into());
        self.name("process_name", (self.devices.len(), 0), name);
        self.devices.len()
    }

    fn row(&mut self, device: &str, track: Track) -> (usize, u64) {
        let (word, number, first) = match track {
            Track::Queue(number) => ("queue", number, 0),
            Track::Thread(number) => ("thread", number, FIRST_THREAD),
        };
        let row = (self.device(device), first + number % FIRST_THREAD);
        if self.named.len() == REMEMBERED_TRACKS {
            self.named.clear();
        }
        if self.named.insert((row.0, track)) {
            self.name("thread_name", row, &format!("{word} {number}"));
        }
        row
    }

    fn name(&mut self, what: &str, (pid, tid): (usize, u64), name: &str) {
        let name = quoted(name);
        let fields = format_args!(
            r#""ph":"M","pid":{pid},"tid":{tid},"name":"{what}","args":{{"name":{name}}}"#
        );
        self.add(fields);
    }

    fn add(&mut self, fields: fmt::Arguments<'_>) {
        let _ = write!(self.buffer, ",\n{{{fields}}}");
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    /// Writes what has been added so far.
    pub fn flush(&mut self) {
        if let Ok(file) = &mut self.file
            && let Err(error) = file.write_all(self.buffer.as_bytes())
        {
            self.file = Err(error);
        }
        self.buffer.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn claim(path: &Path) -> OutputFile {
        OutputFile::claim(path, std::time::SystemTime::now()).unwrap()
    }

    fn write(events: impl FnOnce(&mut Trace, Instant)) -> String {
        let (file, origin) = (tempfile::NamedTempFile::new().unwrap(), Instant::now());
        let mut trace = Trace::new(claim(file.path()), origin);
        events(&mut trace, origin);
        trace.finish().unwrap();
        std::fs::read_to_string(file).unwrap()
    }

    #[test]
    fn version_one_is_as_the_sample() {
        let text = write(|trace, origin| {
            let at = |nanoseconds| origin + Duration::from_nanos(nanoseconds);
            trace.count("host:0", "device memory", at(5), &[("live", 64), ("reserved", 2 << 20)]);
            trace.span(
                ("host:0", Track::Queue(1)),
                ("fill", "fill"),
                at(1500)..at(4000),
                &[("bytes", 64)],
            );
            trace.span(("host:0", Track::Thread(1)), ("wait", "wait"), at(2000)..at(4100), &[]);
        });
        assert_eq!(text, include_str!("../samples/timeline-1.json"));
    }

    #[test]
    fn names_stay_text() {
        let name = "\"},\\\n\u{0}\u{2028}é";
        let text =
            write(|trace, at| trace.span((name, Track::Queue(1)), (name, name), at..at, &[]));
        let events: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!(events[3]["name"], name);
    }

    #[test]
    fn memory_stays_bounded_and_a_full_disk_is_reported() {
        let (full, at) = (claim(Path::new("/dev/full")), Instant::now());
        let mut trace = Trace::new(full, at);
        (0..50_000).for_each(|n| trace.span(("gpu", Track::Queue(n)), ("a", "b"), at..at, &[]));
        assert!(
            trace.buffer.capacity() <= 4 * BUFFER_BYTES && trace.named.len() <= REMEMBERED_TRACKS
        );
        assert_eq!(trace.finish().unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}
