//! Choosing the oldest version of PTX that will do, so that the oldest drivers load it.

/// The first version whose kernels may take more than [`SMALL_PARAMETERS`].
pub(crate) const WITH_LARGE_PARAMETERS: u32 = 81;
const SMALL_PARAMETERS: u64 = 4096;

/// The oldest version that knows `architecture`, such as 78 for PTX 7.8.
pub(crate) fn oldest_version(architecture: &str) -> u32 {
    let digits = architecture.trim_matches(|letter: char| !letter.is_ascii_digit());
    let suffix = architecture.chars().last().filter(char::is_ascii_alphabetic);
    match (digits.parse().unwrap_or(0u32), suffix) {
        (..=80, _) => 70,
        (86, _) => 71,
        (87, _) => 74,
        (89 | 90, None) => 78,
        (90, _) => 80,
        (100 | 101, None | Some('a')) => 86,
        (120, None | Some('a')) => 87,
        (100 | 101 | 103 | 120 | 121, _) => 88,
        _ => 90,
    }
}

/// Whether some kernel in clang's output needs [`WITH_LARGE_PARAMETERS`].
pub(crate) fn has_large_parameters(ptx: &str) -> bool {
    let mut lists = ptx.split(".entry ").skip(1).filter_map(|entry| entry.split(')').next());
    lists.any(|list| list.split(".param ").skip(1).fold(0, place) > SMALL_PARAMETERS)
}

/// Where a parameter ends, if those before it end at `end`. Clang declares a struct as
/// `.align 4 .b8 name[12]`, and anything else as `.u32 name`.
fn place(end: u64, declaration: &str) -> u64 {
    let number_after = |mark| {
        let rest = declaration.split_once(mark)?.1.trim_start_matches(char::is_alphabetic);
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    let (size, alignment) = match number_after("[") {
        Some(size) => (size, number_after(".align ").unwrap_or(1)),
        None => number_after(".").map_or((8, 8), |bits| (bits / 8, bits / 8)),
    };
    end.next_multiple_of(alignment.max(1)) + size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_measured_with_their_padding() {
        let kernel = |bytes| {
            format!(
                ".entry a(\n.param .u64 .ptr .align 1 a_0\n)\n{{}}\n\
                 .entry b(\n.param .u8 b_0,\n.param .align 8 .b8 b_1[{bytes}],\n.param .f32 b_2\n)"
            )
        };
        assert!(!has_large_parameters(&kernel(4084)));
        assert!(has_large_parameters(&kernel(4085)));
    }
}
