//! Creating the files that diagnostics go to.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

/// `out.json` with the suffix `7` is `out.7.json`.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    for part in [Some(suffix.as_ref()), path.extension()].into_iter().flatten() {
        name.push(".");
        name.push(part);
    }
    path.with_file_name(name)
}

/// Opens or creates a file, and locks it while it is open. If another process or library has it, or
/// has written it since the run began, this one takes the name with the process's number as a
/// [suffix](with_suffix).
pub fn claim_file(wanted: &Path, run_began: SystemTime) -> io::Result<(File, PathBuf)> {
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
            return Ok((file, path));
        }
        attempt += 1;
    }
}

/// Leaves a pipe or a device as it is.
pub fn empty_file(file: &File) -> io::Result<()> {
    if file.metadata()?.is_file() { file.set_len(0) } else { Ok(()) }
}

/// Replaces a file in one step, so that it is never seen half written. After a failure it is as before.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> io::Result<()> {
    // Only a count, hence Relaxed.
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
        // Renaming would put a file in the place of a pipe or a device.
        return write(&mut File::options().write(true).open(path)?);
    }
    let mut draft = path.clone().into_os_string();
    draft.push(format!(".{}-{}.part", std::process::id(), DRAFTS.fetch_add(1, Relaxed)));
    let mut file = BufWriter::new(File::create(&draft)?);
    write(&mut file)
        .and_then(|()| file.into_inner()?.sync_all())
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| _ = fs::remove_file(&draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_use_is_left_to_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let wanted = folder.path().join("out.json");
        let claim = |began| claim_file(&wanted, began).unwrap();
        let [first, second, third] = [SystemTime::now(); 3].map(claim);
        assert_eq!(first.1, wanted);
        assert_eq!(second.1, folder.path().join(format!("out.{}.json", std::process::id())));
        assert_ne!(third.1, second.1);
        drop(first);
        fs::write(&wanted, "an earlier program's").unwrap();
        assert_ne!(claim(SystemTime::UNIX_EPOCH).1, wanted);
        assert_eq!(claim(SystemTime::now() + std::time::Duration::from_secs(1)).1, wanted);
    }

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, |file| file.write_all(b"old")).unwrap();
        let failing =
            |file: &mut dyn io::Write| file.write_all(b"new").and(Err(io::Error::other("full")));
        assert!(write_atomically(&path, failing).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
