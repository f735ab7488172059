//! Telling whether two names lead to one file, so that an output never replaces an input.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// It sees through links of both kinds. Pipes and devices hold nothing to lose, so they never match.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    match [one, other].map(fs::metadata) {
        [Ok(one), Ok(other)] => {
            one.is_file() && (one.dev(), one.ino()) == (other.dev(), other.ino())
        }
        [Err(_), Err(_)] => {
            where_it_would_be(one).is_some_and(|it| Some(it) == where_it_would_be(other))
        }
        _ => false,
    }
}

fn where_it_would_be(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?))
}
