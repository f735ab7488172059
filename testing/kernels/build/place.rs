//! Variables and their parts.

use crate::generator::{Generator, Variable};
use crate::types::{Type, is_float};

impl Generator {
    /// A variable that passes the test. Recent ones are likelier.
    pub fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let suitable = Vec::from_iter(self.scope.variables.iter().filter(|it| suits(it)));
        let last = (suitable.len() as u64).checked_sub(1)?;
        let position = self.random.below(last + 1).max(self.random.below(last + 1));
        Some(suitable[position as usize].clone())
    }

    /// Something of this type to read.
    pub fn readable(&mut self, wanted: &Type) -> Option<String> {
        // The records have every type, so without a handicap most reads would be gathers.
        let gathers = self.random.one_in(3) || !self.scope.has_bins;
        let suits = |it: &Variable| it.ty.contains(wanted) && (gathers || it.name != "records");
        let Variable { name, ty, .. } = self.variable(suits)?;
        Some(self.part(name, &ty, wanted))
    }

    /// Something of this type to write. Its variable goes out of scope.
    pub fn writable(&mut self, wanted: &Type) -> Option<String> {
        let Variable { name, ty, .. } =
            self.variable(|it| it.is_mutable && it.ty.contains(wanted))?;
        self.hide(&name);
        Some(self.part(name, &ty, wanted))
    }

    fn part(&mut self, whole: String, ty: &Type, wanted: &Type) -> String {
        // An index has a line of its own, by which its fault is known.
        let (part, ty) = match ty {
            _ if ty == wanted => return whole,
            Type::Atomics(_, len) => return format!("{whole}\n[{}].load()", self.index(*len)),
            Type::Array(element, len) | Type::Cells(element, Some(len)) => {
                (format!("{whole}\n[{}]", self.index(*len)), Type::clone(element))
            }
            Type::Cells(element, None) => {
                let any = self.number("usize", 1);
                (format!("{whole}\n[{any} % width]"), Type::clone(element))
            }
            Type::Plane(element, size) => {
                let [x, y] = size.map(|len| self.index(len));
                (format!("{whole}\n[[{x}, {y}]]"), Type::clone(element))
            }
            _ => {
                let mut fields = ty.fields();
                fields.retain(|(_, field)| field.contains(wanted));
                let (name, field) = self.random.pick(&fields);
                (format!("({whole}).{name}"), field)
            }
        };
        self.part(part, &ty, wanted)
    }

    /// The type of one of a type's numbers or truth values.
    pub fn scalar_within(&mut self, ty: &Type) -> Type {
        match ty {
            Type::Bool | Type::Number(_) => ty.clone(),
            Type::Atomics(number, _) => Type::Number(number),
            Type::Array(element, _) | Type::Cells(element, _) | Type::Plane(element, _) => {
                self.scalar_within(element)
            }
            _ => {
                let (_, field) = self.random.pick(&ty.fields());
                self.scalar_within(&field)
            }
        }
    }

    /// Some part of a value, as a `u64`.
    pub fn word(&mut self, whole: &str, ty: &Type) -> String {
        let scalar = self.scalar_within(ty);
        let part = self.part(whole.into(), ty, &scalar);
        match scalar {
            Type::Number(number) if is_float(number) => format!("float({part})"),
            _ => format!("({part} as u64)"),
        }
    }

    /// The statement that takes a word into the hash.
    pub fn note(&self, word: &str) -> String {
        format!("{hash} = {hash} * MIXER + {word};\n", hash = self.scope.hash)
    }

    /// Takes the variables from this position on into the hash.
    pub fn observe(&mut self, first: usize) -> String {
        let mut source = String::new();
        let variables = self.scope.variables[first..].to_vec();
        for Variable { name, ty, most, .. } in variables {
            source += &match &ty {
                // A bound that the optimiser has got wrong by one decides this comparison.
                _ if let Some(most) = most => {
                    self.note(&format!("({name} as u64) * 2 + ({name} < {most}) as u64"))
                }
                Type::Array(element, _) if self.random.one_in(2) => {
                    let word = self.word("(*element)", element);
                    format!("for element in {name}.iter() {{\n{}}}\n", self.note(&word))
                }
                _ => {
                    let word = self.word(&name, &ty);
                    self.note(&word)
                }
            };
        }
        source
    }
}
