//! A kernel with its signature.

#[cfg(feature = "kernels")]
use super::generated::Generated;
use super::signature::UntypedSignature;
use crate::{Parameters, Result, Signature, raw};
use offload_hal::Convention;
use std::{fmt, marker::PhantomData};

/// A loaded image.
#[derive(Clone, Debug)]
pub struct Module(raw::Module);

impl From<raw::Module> for Module {
    fn from(module: raw::Module) -> Self {
        Self(module)
    }
}

impl Module {
    /// Finds a kernel, and declares its signature. Sizes are compared where the image tells them.
    ///
    /// # Safety
    /// In every launch that the signature allows, with any scalars and any contents of its buffers,
    /// the kernel:
    /// - takes exactly these parameters;
    /// - touches no memory but its own and the declared lengths of its buffers;
    /// - writes no buffer that it declares as [`Reads`](crate::Reads);
    /// - has no data race, within a launch or with another launch of itself.
    pub unsafe fn kernel<P: Parameters>(
        &self,
        name: &str,
        signature: Signature<P>,
    ) -> Result<Kernel<P>> {
        let raw = self.0.kernel(name, Convention::Grid)?;
        signature.untyped.check(&raw)?;
        Ok(Kernel {
            raw,
            declaration: Declaration::Signature(signature.untyped),
            parameters: PhantomData,
        })
    }

    /// The same module, for globals and untyped kernels.
    pub fn raw(&self) -> &raw::Module {
        &self.0
    }
}

/// A kernel whose launches are safe. `P` is its tuple of parameters.
pub struct Kernel<P> {
    raw: raw::Kernel,
    declaration: Declaration,
    parameters: PhantomData<fn(P) -> P>,
}

/// What a kernel's launches are checked against, and laid out by.
#[derive(Clone, Debug)]
pub(crate) enum Declaration {
    Signature(UntypedSignature),
    #[cfg(feature = "kernels")]
    Generated(std::sync::Arc<Generated>),
}

impl<P: Parameters> Kernel<P> {
    /// The same kernel, without its signature.
    pub fn raw(&self) -> &raw::Kernel {
        &self.raw
    }

    pub(crate) fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    /// # Safety
    /// `raw` is the code that `generated` describes, and `P` has the same parameters.
    #[cfg(feature = "kernels")]
    pub(crate) unsafe fn generated(raw: raw::Kernel, generated: Generated) -> Self {
        Self { raw, declaration: Declaration::Generated(generated.into()), parameters: PhantomData }
    }
}

impl<P> Clone for Kernel<P> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            declaration: self.declaration.clone(),
            parameters: PhantomData,
        }
    }
}

impl<P> fmt::Debug for Kernel<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({:?} on {})", self.raw.name(), self.raw.device())
    }
}
