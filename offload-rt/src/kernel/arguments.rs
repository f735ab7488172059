//! The values that each parameter accepts.

use super::parameters::for_tuples;
use crate::{Buffer, Kind, Pod, Reads, Scalar, Slice, SliceMut, Writes};
use offload_queue::Access;

/// A value for the parameter `P`: a `T` for [`Scalar`], `&buffer` or a [`Slice`] for [`Reads`],
/// and `&mut buffer` or a [`SliceMut`] for [`Writes`].
///
/// ```
/// # use offload_rt::{Buffer, Kernel, Queue, Result, Writes};
/// fn clear(queue: &Queue, kernel: &Kernel<(Writes<u8>,)>, x: &mut Buffer<u8>) -> Result<()> {
///     queue.launch(kernel, 1, (x,))
/// }
/// ```
///
/// A shared borrow cannot be written:
///
/// ```compile_fail,E0277
/// # use offload_rt::{Buffer, Kernel, Queue, Result, Writes};
/// fn clear(queue: &Queue, kernel: &Kernel<(Writes<u8>,)>, x: &Buffer<u8>) -> Result<()> {
///     queue.launch(kernel, 1, (x,))
/// }
/// ```
pub trait Argument<P>: Bind<P> {}

impl<P, A: Bind<P>> Argument<P> for A {}

/// A tuple with an [`Argument`] for each parameter in `P`.
pub trait Arguments<P>: BindAll<P> {}

impl<P, A: BindAll<P>> Arguments<P> for A {}

pub(crate) use sealed::{Bind, BindAll, Bound};

/// Sealed, since an outside implementation could pass a shared borrow for writing.
mod sealed {
    /// An argument. A graph tracks its buffers itself, so its launches have no `used`.
    #[derive(Clone, Copy, Debug)]
    pub enum Bound<'a, Use = crate::BufferUse<'a>> {
        Scalar(&'a [u8]),
        Buffer { used: Use, address: u64, len: usize },
    }

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not an argument for the parameter `{P}`",
        note = "`Reads` takes `&buffer` or a `Slice`; `Writes` takes `&mut buffer` or a `SliceMut`"
    )]
    pub trait Bind<P> {
        fn bind(&self) -> Bound<'_>;
    }

    #[diagnostic::on_unimplemented(message = "`{Self}` are not the arguments of `{P}`")]
    pub trait BindAll<P> {
        fn bind_all(&self) -> impl AsRef<[Bound<'_>]>;
    }
}

impl<T: Pod> Bind<Scalar<T>> for T {
    #[inline]
    fn bind(&self) -> Bound<'_> {
        Bound::Scalar(bytemuck::bytes_of(self))
    }
}

macro_rules! buffer_argument {
    ($parameter:ident, $access:ident, <$($kind:ident)?> $argument:ty, |$value:ident| $slice:expr) => {
        impl<T: Pod, $($kind: Kind)?> Bind<$parameter<T>> for $argument {
            #[inline]
            fn bind(&self) -> Bound<'_> {
                let $value = self;
                let slice: Slice<'_, T> = $slice;
                let used = slice.as_use(Access::$access);
                Bound::Buffer { used, address: slice.address().0, len: slice.len() }
            }
        }
    };
}

buffer_argument!(Reads, Read, <K> &Buffer<T, K>, |buffer| Slice::from(*buffer));
buffer_argument!(Reads, Read, <> Slice<'_, T>, |slice| *slice);
buffer_argument!(Reads, Read, <> &SliceMut<'_, T>, |slice| slice.0);
buffer_argument!(Writes, Write, <K> &mut Buffer<T, K>, |buffer| Slice::from(&**buffer));
buffer_argument!(Writes, Write, <> SliceMut<'_, T>, |slice| slice.0);
buffer_argument!(Writes, Write, <> &mut SliceMut<'_, T>, |slice| slice.0);

macro_rules! arguments {
    ($($p:ident $a:ident $index:tt,)*) => {
        impl<$($p, $a: Bind<$p>),*> BindAll<($($p,)*)> for ($($a,)*) {
            #[inline]
            fn bind_all(&self) -> impl AsRef<[Bound<'_>]> {
                [$(self.$index.bind()),*]
            }
        }
    };
}

for_tuples!(arguments);
