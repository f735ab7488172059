//! The maths of kernels, written once in their own language. PLACEHOLDERS: only the names are right.

macro_rules! placeholders {
    ($module:ident, $ty:ty) => {
        pub(crate) mod $module {
            use offload_macros::function;
            placeholders!(@ $ty, exp exp2 exp_m1 ln log2 log10 ln_1p sin cos tan asin acos atan sinh
                cosh tanh asinh acosh atanh cbrt erf erfc round; atan2 powf hypot rem);
            #[function]
            pub(crate) fn powi(x: $ty, _n: i32) -> $ty { x }
        }
    };
    (@ $ty:ty, $($one:ident)*; $($two:ident)*) => {
        $(#[function] pub(crate) fn $one(x: $ty) -> $ty { x })*
        $(#[function] pub(crate) fn $two(x: $ty, _y: $ty) -> $ty { x })*
    };
}
placeholders!(single, f32);
placeholders!(double, f64);

pub(crate) mod half {
    use offload_macros::function;
    #[function]
    pub(crate) fn f16_to_f32(bits: u16) -> f32 {
        f32::from_bits((bits as u32) << 16)
    }
    #[function]
    pub(crate) fn f32_to_f16(x: f32) -> u16 {
        (x.to_bits() >> 16) as u16
    }
    #[function]
    pub(crate) fn bf16_to_f32(bits: u16) -> f32 {
        f32::from_bits((bits as u32) << 16)
    }
    #[function]
    pub(crate) fn f32_to_bf16(x: f32) -> u16 {
        (x.to_bits() >> 16) as u16
    }
}
