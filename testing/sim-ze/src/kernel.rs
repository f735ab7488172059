//! The calls that make kernels and prepare their next launch.

use crate::code;
use crate::code::{check_known, require_or};
use crate::device::LIMITS;
use crate::objects::kernel::{Argument, Kernel};
use crate::objects::locked;
use crate::spirv::Parameter;
use crate::structure::{Tagged, structures};
use offload_sim::{Handle, In, Out, Reason, Result, require};
use std::collections::BTreeMap;
use std::ffi::c_char;

structures! {
    Description = 0x1d { flags: u32, name: In<c_char> }
    Properties = 0x1e {
        arguments: u32, required_group: [u32; 3], required_subgroups: u32,
        required_subgroup_size: u32, largest_subgroup: u32, most_subgroups: u32,
        local_memory: u32, private_memory: u32, spill_memory: u32, uuid: [u8; 32],
    }
}

pub(crate) fn create(module: Handle, description: Tagged<Description>, out: Out<Handle>) -> Result {
    let Description { flags, name } = description.read()?;
    check_known(flags, 3)?;
    let name = name.text()?;
    out.fill(|| {
        locked(|objects, state| {
            let owner = objects.modules.get(module)?;
            let missing =
                Reason::Other(code::INVALID_KERNEL_NAME).expected("there is no such kernel");
            let signature = owner.signatures.get(&name).ok_or(missing)?.clone();
            let kernel = Kernel {
                module: owner.this.clone(),
                function: state.find_function(module, &name)?,
                arguments: vec![None; signature.parameters.len()],
                signature,
                group: None,
                indirect_access: 0,
                launches: BTreeMap::new(),
                _count: state.count_live("kernel"),
            };
            Ok(objects.kernels.insert(state.new_handle(), kernel))
        })
    })
}

pub(crate) fn destroy(kernel: Handle) -> Result {
    locked(|objects, state| {
        let is_idle =
            objects.kernels.get(kernel)?.launches.values().all(|&it| state.has_passed(it));
        require_or(is_idle, code::OBJECT_IN_USE, "the kernel has unfinished launches")?;
        objects.kernels.remove(kernel).map(drop)
    })
}

pub(crate) fn properties(kernel: Handle, out: Tagged<Properties>) -> Result {
    locked(|objects, state| {
        let Kernel { signature, function, .. } = objects.kernels.get(kernel)?;
        let function = state.function(*function)?;
        out.write(Properties {
            arguments: signature.parameters.len() as u32,
            required_group: signature.required_group.unwrap_or_default(),
            required_subgroups: 0,
            required_subgroup_size: 0,
            largest_subgroup: 32,
            most_subgroups: function.most_threads(&LIMITS) / 32,
            local_memory: function.program.kernel.block_memory as u32,
            private_memory: 0,
            spill_memory: 0,
            uuid: [0; 32],
        })
    })
}

/// # Safety
/// `value` is null or has `bytes` bytes.
pub(crate) unsafe fn set_argument(
    kernel: Handle,
    index: u32,
    bytes: usize,
    value: In<u8>,
) -> Result {
    locked(|objects, _| {
        let kernel = objects.kernels.get_mut(kernel)?;
        let past =
            Reason::Other(code::INVALID_ARGUMENT_INDEX).violation("there is no such argument");
        let parameter = *kernel.signature.parameters.get(index as usize).ok_or(past)?;
        let argument = match (parameter, parameter.bytes()) {
            (_, None) => {
                require(value.is_null(), "a Workgroup argument takes a null value")?;
                require_or(bytes > 0, code::INVALID_ARGUMENT_SIZE, "the size is zero")?;
                Argument::Local(bytes as u64)
            }
            (_, Some(wanted)) if wanted != bytes => {
                let breach = format!("argument {index} takes {wanted} bytes, not {bytes}");
                return Err(Reason::Other(code::INVALID_ARGUMENT_SIZE).violation(breach));
            }
            (Parameter::Pointer(_), _) if value.is_null() => Argument::Bytes(vec![0; bytes]),
            // SAFETY: the caller guarantees that `value` is null or has `bytes` bytes.
            _ => Argument::Bytes(unsafe { value.bytes(bytes) }?),
        };
        kernel.arguments[index as usize] = Some(argument);
        Ok(())
    })
}

pub(crate) fn set_group(kernel: Handle, group: [u32; 3]) -> Result {
    let threads: u128 = group.map(u128::from).iter().product();
    locked(|objects, state| {
        let kernel = objects.kernels.get_mut(kernel)?;
        let fits =
            (1..=state.function(kernel.function)?.most_threads(&LIMITS).into()).contains(&threads);
        require_or(
            fits,
            code::INVALID_GROUP_SIZE,
            "the group is empty, or too large for the kernel",
        )?;
        let agrees = kernel.signature.required_group.is_none_or(|required| required == group);
        require_or(agrees, code::INVALID_GROUP_SIZE, "the kernel requires another group size")?;
        kernel.group = Some(group);
        Ok(())
    })
}

/// Suggests only sizes that divide the global ones, so a prime gets groups of one.
pub(crate) fn suggest_group(kernel: Handle, global: [u32; 3], out: [Out<u32>; 3]) -> Result {
    require_or(!global.contains(&0), code::INVALID_GLOBAL_WIDTH, "a global size is zero")?;
    let required =
        locked(|objects, _| objects.kernels.get(kernel).map(|it| it.signature.required_group))?;
    let mut room = LIMITS.block_threads;
    let divisors = global.map(|extent| {
        let size = (1..=room).rfind(|&size| extent.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    });
    out.into_iter().zip(required.unwrap_or(divisors)).try_for_each(|(out, size)| out.set(size))
}

pub(crate) fn set_indirect_access(kernel: Handle, flags: u32) -> Result {
    check_known(flags, 7)?;
    locked(|objects, _| objects.kernels.get_mut(kernel).map(|it| it.indirect_access = flags))
}
