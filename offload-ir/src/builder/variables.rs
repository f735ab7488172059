//! Turning the elements of a thread's array into variables, if every index into it is a constant.

use crate::{Expr, Kernel, Place, Space, Statement, Variable};
use rustc_hash::FxHashMap;

pub(super) fn split_arrays(kernel: &mut Kernel) {
    let mut stays = Vec::from_iter(kernel.arrays.iter().map(|array| array.space == Space::Block));
    Statement::walk(&kernel.body, &mut |statement| {
        if let Some(Place::Element { array, index, .. }) = kernel.place_of(statement) {
            stays[array.0 as usize] |= kernel.constant(index).is_none();
        }
    });
    let Kernel { arrays, variables, values, body, .. } = kernel;
    let mut made = FxHashMap::default();
    let mut variable_for = |place| match place {
        Place::Element { array, offset, .. } if !stays[array.0 as usize] => {
            Some(*made.entry((array, offset)).or_insert_with(|| {
                variables.push(arrays[array.0 as usize].element);
                Variable(variables.len() as u32 - 1)
            }))
        }
        _ => None,
    };
    Statement::walk_mut(body, &mut |statement| match *statement {
        Statement::Store(place, value, _) => {
            if let Some(variable) = variable_for(place) {
                *statement = Statement::Set(variable, value);
            }
        }
        Statement::Let(value) => {
            let (_, expr) = &mut values[value.0 as usize];
            if let Expr::Load(place, _) = *expr
                && let Some(variable) = variable_for(place)
            {
                *expr = Expr::Get(variable);
            }
        }
        _ => {}
    });
}
