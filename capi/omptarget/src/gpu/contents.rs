//! What a GPU's image holds besides its kernels, and what it needs of the host.

use super::amd;
use super::constructors::{InitFiniKernel, Phase};
use crate::abi::{KernelEnvironment, RpcClient};
use crate::image::{self, Elf, Family};
use crate::report::Result;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use std::collections::HashMap;

const ENVIRONMENT_SUFFIX: &str = "_kernel_environment";

#[derive(Default)]
pub(crate) struct Contents {
    /// By kernel. A bare kernel has none.
    pub(crate) environments: HashMap<String, KernelEnvironment>,
    pub(crate) constructors: Option<InitFiniKernel>,
    pub(crate) destructors: Option<InitFiniKernel>,
    /// `None` unless some code uses it.
    pub(crate) rpc_client: Option<RpcClient>,
    /// The compiler could not bound some kernel's stack.
    pub(crate) has_dynamic_stack: bool,
}

impl Contents {
    pub(crate) fn read(family: Family, code: &[u8]) -> Result<Self> {
        if image::is_ptx(code) {
            return Ok(Self::default());
        }
        let (elf, mut environments) = (image::parse(code)?, HashMap::new());
        for (name, bytes) in image::symbols(&elf, |name| name.ends_with(ENVIRONMENT_SUFFIX)) {
            let kernel = &name[..name.len() - ENVIRONMENT_SUFFIX.len()];
            environments.insert(kernel.to_owned(), KernelEnvironment::read(bytes)?);
        }
        Ok(Self {
            environments,
            constructors: InitFiniKernel::find(family, &elf, Phase::Init),
            destructors: InitFiniKernel::find(family, &elf, Phase::Fini),
            rpc_client: used_rpc_client(family, &elf)?,
            has_dynamic_stack: family == Family::Amd && amd::has_dynamic_stack(&elf),
        })
    }
}

/// The device runtime leaves a client in most images, and few use it. A server would cost the others
/// pinned memory, a heap, and a thread that polls during every kernel.
fn used_rpc_client(family: Family, elf: &Elf<'_>) -> Result<Option<RpcClient>> {
    let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
    let Some(client) = symbols.find(|it| !it.is_undefined() && it.name() == Ok(RpcClient::SYMBOL))
    else {
        return Ok(None);
    };
    let is_used = match family {
        Family::Amd => amd::may_refer_to(elf, client.address()..client.address() + client.size()),
        // A cubin's addresses are all filled in when it is loaded.
        _ => elf.sections().any(|section| {
            section
                .relocations()
                .any(|(_, it)| it.target() == RelocationTarget::Symbol(client.index()))
        }),
    };
    is_used.then(|| RpcClient::of_size(client.size())).transpose()
}
