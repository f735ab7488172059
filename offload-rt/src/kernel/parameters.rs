//! The parameters that a signature is made of.

use super::Len;
use crate::Pod;
use offload_queue::Access;
use std::alloc::Layout;
use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Range;

/// A value that is passed by copy.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<T>(PhantomData<fn(T) -> T>);

/// A buffer that the kernel only reads.
#[derive(Clone, Copy, Debug)]
pub struct Reads<T>(Len, PhantomData<fn(T) -> T>);

/// A buffer that the kernel writes, and may read.
#[derive(Clone, Copy, Debug)]
pub struct Writes<T>(Len, PhantomData<fn(T) -> T>);

impl<T: Pod> Scalar<T> {
    /// A parameter of type `T`.
    pub const fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: Pod> Default for Scalar<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Pod> Reads<T> {
    /// The kernel reads no further than `len`.
    pub const fn new(len: Len) -> Self {
        Self(len, PhantomData)
    }
}

impl<T: Pod> Writes<T> {
    /// The kernel reads and writes no further than `len`.
    pub const fn new(len: Len) -> Self {
        Self(len, PhantomData)
    }
}

/// [`Scalar`], [`Reads`] or [`Writes`].
pub trait Parameter: Declare {
    /// What a [per-item](crate::Kernel::per_item) function gets: `T`, `&[T]` or `&mut [T]`.
    type View<'a>;

    #[doc(hidden)]
    unsafe fn view<'a>(argument: &[u8], items: &Range<usize>) -> Self::View<'a>;
}

/// A tuple of up to 16 [`Parameter`]s.
pub trait Parameters: DeclareAll {
    /// The tuple of each parameter's [view](Parameter::View).
    type Views<'a>;

    #[doc(hidden)]
    unsafe fn views<'a>(arguments: &[u8], items: &Range<usize>) -> Self::Views<'a>;
}

pub(super) use sealed::{Declaration, Declare, DeclareAll, Role};

mod sealed {
    use super::{Access, Layout, Len};

    #[derive(Clone, Copy, Debug)]
    pub struct Declaration {
        /// Of the argument as the kernel gets it.
        pub layout: Layout,
        pub role: Role,
    }

    #[derive(Clone, Copy, Debug)]
    pub enum Role {
        /// An integer type comes with a reader, which makes a negative value huge.
        Scalar(Option<fn(&[u8]) -> u64>),
        /// With the size of an element.
        Buffer(Access, Len, usize),
    }

    pub trait Declare: 'static {
        const LAYOUT: Layout;
        /// With one element for each item, if it is a buffer.
        fn per_item() -> Self;
        fn role(&self) -> Role;
    }

    pub trait DeclareAll: 'static {
        fn per_item() -> Self;
        fn declarations(&self) -> Vec<Declaration>;
    }
}

fn integer_reader<T: 'static>() -> Option<fn(&[u8]) -> u64> {
    fn read<I: Pod + TryInto<u64>>(bytes: &[u8]) -> u64 {
        bytemuck::pod_read_unaligned::<I>(bytes).try_into().unwrap_or(u64::MAX)
    }
    macro_rules! first_match {
        ($($integer:ty)*) => {
            None $(.or((TypeId::of::<T>() == TypeId::of::<$integer>()).then_some(read::<$integer> as _)))*
        };
    }
    first_match!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize)
}

impl<T: Pod> Declare for Scalar<T> {
    const LAYOUT: Layout = Layout::new::<T>();

    fn per_item() -> Self {
        Self::new()
    }

    fn role(&self) -> Role {
        Role::Scalar(integer_reader::<T>())
    }
}

impl<T: Pod> Parameter for Scalar<T> {
    type View<'a> = T;

    #[inline]
    unsafe fn view<'a>(argument: &[u8], _: &Range<usize>) -> Self::View<'a> {
        bytemuck::pod_read_unaligned(argument)
    }
}

/// The elements `items` of the buffer whose address is `argument`.
#[inline]
fn elements<T>(argument: &[u8], items: &Range<usize>) -> *mut [T] {
    let address = bytemuck::pod_read_unaligned::<u64>(argument) as usize;
    let first = std::ptr::with_exposed_provenance_mut::<T>(address).wrapping_add(items.start);
    std::ptr::slice_from_raw_parts_mut(first, items.len())
}

macro_rules! buffer_parameter {
    ($name:ident, $access:ident, $($mutable:tt)?) => {
        impl<T: Pod> Declare for $name<T> {
            const LAYOUT: Layout = Layout::new::<u64>();

            fn per_item() -> Self {
                Self::new(Len::ITEMS)
            }

            fn role(&self) -> Role {
                Role::Buffer(Access::$access, self.0, size_of::<T>())
            }
        }

        impl<T: Pod> Parameter for $name<T> {
            type View<'a> = &'a $($mutable)? [T];

            #[inline]
            unsafe fn view<'a>(argument: &[u8], items: &Range<usize>) -> Self::View<'a> {
                // SAFETY: the caller passes a checked launch's argument, and items of its own.
                unsafe { &$($mutable)? *elements::<T>(argument, items) }
            }
        }
    };
}

buffer_parameter!(Reads, Read,);
buffer_parameter!(Writes, Write, mut);

/// Calls `$each!` for every tuple size, with a type name, a second one and an index for each field.
macro_rules! for_tuples {
    ($each:ident) => {
        for_tuples!(@ $each [] [
            P0 A0 0, P1 A1 1, P2 A2 2, P3 A3 3, P4 A4 4, P5 A5 5, P6 A6 6, P7 A7 7, P8 A8 8, P9 A9 9,
            P10 A10 10, P11 A11 11, P12 A12 12, P13 A13 13, P14 A14 14, P15 A15 15,
        ]);
    };
    (@ $each:ident [$($done:tt)*] []) => {
        $each!($($done)*);
    };
    (@ $each:ident [$($done:tt)*] [$p:ident $a:ident $index:tt, $($rest:tt)*]) => {
        $each!($($done)*);
        for_tuples!(@ $each [$($done)* $p $a $index,] [$($rest)*]);
    };
}
pub(crate) use for_tuples;

macro_rules! parameters {
    ($($p:ident $a:ident $index:tt,)*) => {
        #[allow(clippy::unused_unit)]
        impl<$($p: Parameter),*> DeclareAll for ($($p,)*) {
            fn per_item() -> Self {
                ($($p::per_item(),)*)
            }

            fn declarations(&self) -> Vec<Declaration> {
                vec![$(Declaration { layout: $p::LAYOUT, role: self.$index.role() }),*]
            }
        }

        #[allow(unused, clippy::unused_unit)]
        impl<$($p: Parameter),*> Parameters for ($($p,)*) {
            type Views<'a> = ($($p::View<'a>,)*);

            #[inline]
            unsafe fn views<'a>(arguments: &[u8], items: &Range<usize>) -> Self::Views<'a> {
                let mut end = 0usize;
                let mut next = |layout: Layout| {
                    end = end.next_multiple_of(layout.align()) + layout.size();
                    &arguments[end - layout.size()..end]
                };
                // SAFETY: the caller passes a checked launch's arguments, and items of its own.
                unsafe { ($($p::view(next($p::LAYOUT), items),)*) }
            }
        }
    };
}

for_tuples!(parameters);
