//! What a back end assumes of its vendor's header, in a form that a test compares with it.

/// What a back end assumes of its vendor's header.
#[derive(Debug, Default)]
pub struct Declarations {
    /// Symbols, with the size of each parameter.
    pub functions: Vec<(&'static str, &'static [usize])>,
    /// C expressions, with their values.
    pub constants: Vec<(&'static str, u64)>,
}

/// Declares constants with the C expressions that they equal, and `constants()` to list those.
#[macro_export]
macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr, $($expression:literal),+;)*) => {
        $(pub(crate) const $name: $type = $value;)*

        pub(crate) fn constants() -> Vec<(&'static str, u64)> {
            vec![$($(($expression, $name as u64)),+),*]
        }
    };
}

/// Declares structs under the header's own names, and `layouts()` to list the C expressions for
/// their sizes, and for the offset and size of each field.
#[macro_export]
macro_rules! c_structs {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Copy, Debug, Default)]
            #[repr(C)]
            #[allow(nonstandard_style, reason = "the names are the header's")]
            pub struct $name { $($field: $type),* }
        )*

        pub(crate) fn layouts() -> Vec<(&'static str, u64)> {
            vec![$(
                (concat!("sizeof(", stringify!($name), ")"), size_of::<$name>() as u64),
                $(
                    (
                        concat!("offsetof(", stringify!($name), ", ", stringify!($field), ")"),
                        std::mem::offset_of!($name, $field) as u64,
                    ),
                    (
                        concat!("sizeof(", stringify!($name), "::", stringify!($field), ")"),
                        size_of::<$type>() as u64,
                    ),
                )*
            )*]
        }
    };
}
