//! Dropping the parameters and arrays that no statement names.

use crate::{ArrayId, Expr, Kernel, Place, Statement};

/// Keeps the declarations that are used, and gives the new position of each.
fn keep_used<T>(declarations: &mut Vec<T>, is_used: &[bool]) -> Vec<u32> {
    let mut flags = is_used.iter();
    declarations.retain(|_| flags.next() == Some(&true));
    let position = |kept: &mut u32, is_used: &bool| {
        *kept += u32::from(*is_used);
        Some(kept.wrapping_sub(1))
    };
    is_used.iter().scan(0, position).collect()
}

/// Says of each parameter whether it stays.
pub(super) fn drop_unused(kernel: &mut Kernel) -> Vec<bool> {
    let mut used_arrays = vec![false; kernel.arrays.len()];
    let mut used_parameters = vec![false; kernel.parameters.len()];
    Statement::walk(&kernel.body, &mut |statement| match (kernel.place_of(statement), statement) {
        (Some(Place::Element { array, .. }), _) => used_arrays[array.0 as usize] = true,
        (Some(Place::Buffer(address)), _) => used_parameters[address.buffer as usize] = true,
        (_, Statement::Let(value)) if let Expr::Parameter(it) = kernel.expr(*value) => {
            used_parameters[it as usize] = true;
        }
        _ => {}
    });
    let arrays = keep_used(&mut kernel.arrays, &used_arrays);
    let parameters = keep_used(&mut kernel.parameters, &used_parameters);
    let renumber = |place: &mut Place| match place {
        Place::Element { array, .. } => *array = ArrayId(arrays[array.0 as usize]),
        Place::Buffer(address) => address.buffer = parameters[address.buffer as usize],
    };
    Statement::walk_mut(&mut kernel.body, &mut |statement| match statement {
        Statement::Store(place, ..) => renumber(place),
        Statement::Let(value) => match &mut kernel.values[value.0 as usize].1 {
            Expr::Parameter(position) => *position = parameters[*position as usize],
            Expr::Load(place, _) | Expr::Atomic(_, place, _) | Expr::CompareExchange(place, ..) => {
                renumber(place);
            }
            _ => {}
        },
        _ => {}
    });
    used_parameters
}
