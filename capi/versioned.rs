//! What both replacements need for their exports.

/// Gives functions of the calling module the symbol version that programs ask for.
macro_rules! versioned {
    ($($name:ident)*) => {
        #[cfg(not(test))]
        std::arch::global_asm!($(concat!(".symver ", stringify!($name), ", ", stringify!($name), "@@@VERS1.0")),*);
    };
}
