//! The text of a kernel and of its statements.

use super::expression::{Definition, Operand, Pointer, scope, type_name};
use crate::{Access, Kernel, Parameter, Space, Statement};
use std::fmt::{Result, Write};

/// The first line of the source, by which a back end tells it from a code object.
pub const MARKER: &str = "// HIP source of an offload kernel\n";

const PRELUDE: &str = include_str!("prelude.hip");

/// Gives the source of one kernel.
pub fn emit(kernel: &Kernel) -> String {
    let mut text = String::with_capacity(4096 + 40 * kernel.values.len());
    module(&mut text, kernel).expect("writing to a string cannot fail");
    text
}

fn module(text: &mut String, kernel: &Kernel) -> Result {
    let mut signature = String::from("void entry(");
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        let of = match parameter {
            Parameter::Scalar(of) => type_name(*of),
            // With `restrict`, the compiler could keep what other threads write across a barrier.
            Parameter::Buffer { is_written: true, .. } => "u8 *",
            Parameter::Buffer { is_written: false, .. } => "const u8 *__restrict",
        };
        write!(signature, "{}{of} p{position}", if position == 0 { "" } else { ", " })?;
    }
    let Kernel { name, threads, .. } = kernel;
    text.extend([MARKER, PRELUDE]);
    // The name is only a symbol, because in C++ it may be a keyword or one of HIP's functions.
    writeln!(text, "__attribute__((global)) {signature}) __asm__(\"{name}\");")?;
    writeln!(text, "__attribute__((global, amdgpu_flat_work_group_size({threads}, {threads})))")?;
    writeln!(text, "{signature}) {{")?;
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        if let Parameter::Buffer { align: align @ 8.., .. } = parameter {
            writeln!(
                text,
                "    p{position} = (u8 *)__builtin_assume_aligned(p{position}, {align});"
            )?;
        }
    }
    for (number, array) in kernel.arrays.iter().enumerate() {
        let space = if array.space == Space::Block { "__attribute__((shared)) " } else { "" };
        writeln!(text, "    {space}{} a{number}[{}];", type_name(array.element), array.len)?;
    }
    for (number, of) in kernel.variables.iter().enumerate() {
        writeln!(text, "    {} x{number};", type_name(*of))?;
    }
    list(text, kernel, &kernel.body, 1)?;
    text.write_str("}\n\n}\n")
}

fn indent(text: &mut String, depth: usize) {
    text.extend(std::iter::repeat_n("    ", depth));
}

fn list(text: &mut String, kernel: &Kernel, statements: &[Statement], depth: usize) -> Result {
    let braces = |text: &mut String, statements| {
        text.push_str("{\n");
        list(text, kernel, statements, depth + 1)?;
        indent(text, depth);
        text.write_char('}')
    };
    let operand = |value| Operand(kernel, value);
    for statement in statements {
        indent(text, depth);
        match *statement {
            Statement::Let(value) => {
                let of = type_name(kernel.type_of(value));
                write!(text, "{of} v{} = {};", value.0, Definition(kernel, value))?;
            }
            Statement::Set(variable, value) => {
                write!(text, "x{} = {};", variable.0, operand(value))?
            }
            Statement::Store(place, value, access) => {
                let (at, value) = (Pointer(kernel, place, kernel.type_of(value)), operand(value));
                if access == Access::Plain {
                    write!(text, "*{at} = {value};")?;
                } else {
                    let scope = scope(place, access);
                    write!(text, "__hip_atomic_store({at}, {value}, __ATOMIC_RELAXED, {scope});")?;
                }
            }
            Statement::If(condition, ref then, ref otherwise) => {
                write!(text, "if ({}) ", operand(condition))?;
                braces(text, then)?;
                if !otherwise.is_empty() {
                    text.push_str(" else ");
                    braces(text, otherwise)?;
                }
            }
            Statement::Scope(label, ref body) => {
                braces(text, body)?;
                write!(text, " end{}:;", label.0)?;
            }
            Statement::Loop(ref body) => {
                text.push_str("for (;;) ");
                braces(text, body)?;
            }
            Statement::Exit(label) => write!(text, "goto end{};", label.0)?,
            Statement::Barrier { .. } => text.push_str("barrier();"),
            Statement::Fence => {
                text.push_str("__builtin_amdgcn_fence(__ATOMIC_ACQ_REL, \"agent\");")
            }
        }
        text.push('\n');
    }
    Ok(())
}
