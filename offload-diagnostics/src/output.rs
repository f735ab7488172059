//! Naming output files, and writing one in a single step.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// `out.json` with the suffix `7` is `out.7.json`.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    for part in [Some(suffix.as_ref()), path.extension()].into_iter().flatten() {
        name.push(".");
        name.push(part);
    }
    path.with_file_name(name)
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
    // The name can be guessed, so a link that someone has put there must not be followed.
    let _ = fs::remove_file(&draft);
    let mut file = BufWriter::new(File::create_new(&draft)?);
    let written = write(&mut file)
        .and_then(|()| file.into_inner()?.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn a_link_under_the_drafts_name_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let [path, victim] = ["out", "victim"].map(|name| folder.path().join(name));
        fs::write(&victim, "kept").unwrap();
        // Other tests take numbers too.
        for number in 0..100 {
            let draft = format!("{}.{}-{number}.part", path.display(), std::process::id());
            std::os::unix::fs::symlink(&victim, draft).unwrap();
        }
        write_atomically(&path, |file| file.write_all(b"new")).unwrap();
        assert_eq!([path, victim].map(|file| fs::read_to_string(file).unwrap()), ["new", "kept"]);
    }
}
