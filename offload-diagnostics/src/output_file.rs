//! A file that stays open for a whole run, inside somebody else's program.
//!
//! That program may close every descriptor, as a daemon does, and then open files of its own. So a
//! descriptor is checked before each use, and the file is opened again if it has gone.

use crate::with_suffix;
use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A new file gets the lowest free number. So with one of these, even a close and an open between a
/// check and its write cannot redirect it. The lower ones are for lower limits on descriptors.
const HIGH_DESCRIPTORS: [i32; 3] = [900, 200, 50];

/// An output file. Writes go to its end, unbuffered.
#[derive(Debug)]
pub struct OutputFile {
    /// Closed only while it is known to be ours.
    file: ManuallyDrop<File>,
    path: PathBuf,
    identity: (u64, u64),
    /// How much has been written. `None` for a pipe or a device, which has no offsets.
    length: Option<u64>,
}

fn identity(found: &Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

fn move_high(file: File) -> File {
    // SAFETY: `file` keeps its descriptor open, and this command takes no pointer.
    let copy =
        |lowest: i32| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
    match HIGH_DESCRIPTORS.into_iter().map(copy).find(|copy| *copy >= 0) {
        // SAFETY: the descriptor is new, and nothing else owns it.
        Some(high) => unsafe { File::from_raw_fd(high) },
        None => file,
    }
}

impl OutputFile {
    /// Opens or creates a file, and locks it while it is open. If another process or library has it,
    /// or has written it since the run began, this one takes the name with the process's number as a
    /// [suffix](with_suffix). It keeps its contents until it is [cleared](Self::clear).
    pub fn claim(wanted: &Path, run_began: SystemTime) -> io::Result<Self> {
        let process = std::process::id();
        let mut attempt = 0;
        loop {
            let path = match attempt {
                0 => wanted.into(),
                1 => with_suffix(wanted, &process.to_string()),
                _ => with_suffix(wanted, &format!("{process}-{attempt}")),
            };
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            // A file system without locks is no reason to give up.
            let (is_held, found) =
                (matches!(file.try_lock(), Err(TryLockError::WouldBlock)), file.metadata()?);
            let is_recent = found.len() > 0 && found.modified().is_ok_and(|time| time > run_began);
            if !(found.is_file() && (is_held || is_recent)) {
                let (file, length) =
                    (ManuallyDrop::new(move_high(file)), found.is_file().then_some(0));
                return Ok(Self { file, path, identity: identity(&found), length });
            }
            attempt += 1;
        }
    }

    /// The name that it got.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the next write goes, unless it is a pipe or a device.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// Empties it. It leaves a pipe or a device as it is.
    pub fn clear(&mut self) -> io::Result<()> {
        if self.length.is_some() {
            self.file()?.set_len(0)?;
            self.length = Some(0);
        }
        Ok(())
    }

    /// Replaces bytes that have been written.
    pub fn overwrite(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file()?.write_all_at(bytes, offset)
    }

    /// Opens it again by its name, which must still lead to it.
    pub(crate) fn reopen(&self) -> io::Result<File> {
        let file = File::options().read(true).write(true).open(&self.path)?;
        if identity(&file.metadata()?) != self.identity {
            return Err(io::Error::other(
                "its descriptor was closed, and another file has its name",
            ));
        }
        Ok(file)
    }

    fn is_still_ours(&self) -> bool {
        self.file.metadata().is_ok_and(|found| identity(&found) == self.identity)
    }

    fn file(&mut self) -> io::Result<&File> {
        if !self.is_still_ours() {
            if self.length.is_none() {
                return Err(io::Error::other("the program has closed its descriptor"));
            }
            self.file = ManuallyDrop::new(move_high(self.reopen()?));
            // The lock went with the descriptor.
            let _ = self.file.try_lock();
        }
        Ok(&self.file)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(length) = self.length else { return self.file()?.write(bytes) };
        let written = self.file()?.write_at(bytes, length)?;
        self.length = Some(length + written as u64);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if self.is_still_ours() {
            // SAFETY: nothing uses the field after this.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_file_in_use_is_left_to_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = folder.path().join("out.json");
        let claim = |began| OutputFile::claim(&wanted, began).unwrap();
        let [first, second, third] = [SystemTime::now(); 3].map(claim);
        assert_eq!(first.path, wanted);
        assert_eq!(second.path, folder.path().join(format!("out.{}.json", std::process::id())));
        assert_ne!(third.path, second.path);
        drop(first);
        fs::write(&wanted, "an earlier program's").unwrap();
        assert_ne!(claim(SystemTime::UNIX_EPOCH).path, wanted);
        assert_eq!(claim(SystemTime::now() + std::time::Duration::from_secs(1)).path, wanted);
    }

    #[test]
    fn a_file_that_has_taken_the_descriptors_number_is_neither_written_nor_closed() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, theirs] = ["ours", "theirs"].map(|name| folder.path().join(name));
        let mut output = OutputFile::claim(&ours, SystemTime::now()).unwrap();
        let programs = File::create(&theirs).unwrap();
        let take_over = |output: &OutputFile| {
            // SAFETY: it replaces the output's descriptor, which is what is being tested.
            unsafe { File::from_raw_fd(libc::dup2(programs.as_raw_fd(), output.file.as_raw_fd())) }
        };
        output.write_all(b"one ").unwrap();
        let mut first = take_over(&output);
        output.write_all(b"two").unwrap();
        let mut second = take_over(&output);
        drop(output);
        first.write_all(b"a").and(second.write_all(b"b")).unwrap();
        assert_eq!([ours, theirs].map(|it| fs::read_to_string(it).unwrap()), ["one two", "ab"]);
    }
}
