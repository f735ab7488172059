//! A whole kernel, with its helpers.

use crate::generator::{Generator, Helper, Returns, Scope};
use crate::types::Type;

/// How many records a kernel gathers from. The test has the same number.
const RECORDS: u64 = 13;

impl Generator {
    /// The source of a kernel named `random`. Both kinds take the same arguments.
    pub fn kernel(&mut self, has_blocks: bool) -> String {
        // Any of a block's threads can spoil its results by a fault, so few such kernels take a risk.
        self.risks = if has_blocks { self.random.one_in(4).into() } else { 4 };
        let helpers = self.helper();
        self.scope = Scope { hash: "own".into(), has_bins: true, ..Scope::default() };
        self.bring("records", Type::Cells(Box::new(Type::Record), Some(RECORDS)), false);
        self.bring("given", Type::Record, false);
        let (parameters, mut body) = if has_blocks {
            self.scope.is_uniform = true;
            self.bring("x", Type::Cells(Box::new(Type::Record), None), false);
            self.bring("y", Type::Cells(Box::new(Type::Record), None), true);
            let threads = self.random.pick(&[4, 8, 16, 32, 64]);
            let rows = format!("block: Block<{threads}>, x: Row<&Record>, mut y: Row<&mut Record>");
            (rows, "let width = x.len();\n".to_string())
        } else {
            self.bring("(*y)", Type::Record, true);
            self.bring("(*x)", Type::Record, false);
            ("x: &Record, y: &mut Record".into(), String::new())
        };
        let first = self.scope.variables.len();
        for position in 0..7 {
            // Each statement has a budget of its own, so that the first does not use up all.
            self.budget = 28;
            body += &match position {
                0 if has_blocks => self.new_array(),
                0 | 1 => self.declaration(),
                3 => self.any_loop(2),
                6 if has_blocks => self.for_each(),
                _ => self.statement(3),
            };
        }
        body += &self.observe(first);
        let signature = format!(
            "given: Record, records: &[Record], {parameters}, hash: &mut u64, bins: &[Atomic<u32>]"
        );
        let body = format!("let mut own = *hash;\n{body}{};\n", self.result());
        format!("{helpers}#[kernel]\npub fn random({signature}) {{\n{body}}}\n")
    }

    fn helper(&mut self) -> String {
        let (name, result) = (self.name("helper"), self.number_type());
        let [changed, passed] = [(); 2].map(|()| self.any_type());
        // A caller cuts up to three records off.
        let slice = Type::Cells(Box::new(Type::Record), Some(RECORDS - 3));
        self.bring("records", slice, false);
        self.bring("(*changed)", changed.clone(), true);
        self.bring("passed", passed.clone(), false);
        self.budget = 15;
        let body = self.body(Returns::Number(result), 2);
        let parameters = format!("records: &[Record], changed: &mut {changed}, passed: {passed}");
        let source = format!("#[function]\nfn {name}({parameters}) -> {result} {body}\n");
        self.helpers.push(Helper { name, parameters: [changed, passed], result });
        source
    }
}
