//! Naming a device in text: `host`, `cuda:1`.

use crate::settings::MAX_VALUE_BYTES;
use offload_hal::{Error, ErrorKind, Result};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Selector {
    pub(super) backend: String,
    pub(super) index: Option<usize>,
}

impl Selector {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let invalid = |why: String| {
            let message = format!("{why}; write BACKEND or BACKEND:INDEX, such as host or cuda:1");
            Error::new(ErrorKind::InvalidArgument, "select a device", message)
        };
        if text.len() > MAX_VALUE_BYTES {
            return Err(invalid(format!("the name is longer than {MAX_VALUE_BYTES} bytes")));
        }
        let (backend, index) = text.split_once(':').map_or((text, None), |(b, i)| (b, Some(i)));
        let index = index.map(|index| index.trim().parse()).transpose();
        match (backend.trim(), index) {
            ("", _) | (_, Err(_)) => Err(invalid(format!("{text:?} does not name a device"))),
            (backend, Ok(index)) => Ok(Self { backend: backend.to_ascii_lowercase(), index }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_spaces_do_not_matter() {
        let cuda = Selector { backend: "cuda".into(), index: Some(1) };
        assert_eq!(Selector::parse(" CUDA : 1\r").unwrap(), cuda);
        assert_eq!(Selector::parse("host").unwrap().index, None);
    }

    #[test]
    fn malformed_names_are_refused() {
        for text in ["", ":1", "cuda:", "cuda:-1", "cuda:1:2", "cuda:one", &"x".repeat(65)] {
            assert_eq!(Selector::parse(text).unwrap_err().kind(), ErrorKind::InvalidArgument);
        }
    }
}
