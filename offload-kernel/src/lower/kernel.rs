//! A whole kernel: its parameters, the item or block that a thread works on, and its fault's report.

use super::operand::{Number, Operand, Place, USIZE, View};
use super::state::{Flow, LoopWatch, LowerError, Lowering, Options, Stop, finishes};
use super::totals::Total;
use crate::definition::Definition;
use crate::fault::Fault;
use crate::interface::{Argument, Division, Grid, Interface, Role};
use crate::item::Item;
use crate::value::{Form, Scalar, Value as _};
use offload_ir::{self as ir, Access, Address, Arm, Binary, Builder, Conversion, Type, Value};
use std::mem::offset_of;
use std::ops::Range;
use std::rc::Rc;

/// A kernel as one thread's code, and what its launches need to know of that.
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The code.
    pub code: ir::Kernel,
    /// Where each of the code's parameters lies among a launch's arguments.
    pub pieces: Vec<Range<usize>>,
    /// What it can report. A fault's number is its position here, plus one.
    pub faults: Vec<Fault>,
}

/// Lowers a kernel that has these parameters.
pub fn lower(
    definition: Definition,
    interface: &Interface,
    options: Options,
) -> Result<Lowered, LowerError> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let name = definition.name().replace(|letter| !is_plain(letter), "_u");
    let definition = Rc::new(definition);
    let mut code = Builder::new(&name, interface.threads());
    if options.barriers_vote {
        code.allow_votes();
    }
    let mut lowering = Lowering::new(code, options, &definition);
    if let Err(Stop::Refused(error)) = lowering.kernel(&definition, interface) {
        return Err(*error);
    }
    lowering.report_fault();
    let Lowering { code, pieces, faults, .. } = lowering;
    let (code, is_kept) = code.finish();
    let pieces =
        pieces.into_iter().zip(is_kept).filter_map(|(piece, is_kept)| is_kept.then_some(piece));
    Ok(Lowered { code, pieces: pieces.collect(), faults })
}

/// A parameter, before its item or block is known.
enum Bound {
    Fixed(Operand),
    Item,
    /// With whether it is written.
    Element(View, bool),
    Part(View),
}

/// What `Grid` has for finding coordinates.
struct Coordinates {
    across: [Value; 2],
    multipliers: [Value; 2],
    shifts: [Value; 2],
}

impl Lowering {
    /// A 64-bit field of the grid that is at most `Grid::LIMIT`, so its low half is all of it.
    fn small_field(&mut self, offset: usize) -> Value {
        let low = self.argument(Type::I32, offset);
        self.code.limit(low, Grid::LIMIT);
        self.widen_index(low)
    }

    fn kernel(&mut self, definition: &Rc<Definition>, interface: &Interface) -> Flow<()> {
        self.declare_launch(interface.division)?;
        let (mut parameters, mut totals, mut offset) = (Vec::new(), Vec::new(), size_of::<Grid>());
        for parameter in &interface.parameters {
            parameters.push(self.parameter(parameter, offset, &mut totals)?);
            offset += parameter.bytes();
        }
        let pair = |this: &mut Self, ty: Type, offset: usize| {
            [0, 1].map(|axis| this.argument(ty, offset + axis * ty.size() as usize))
        };
        let coordinates = Coordinates {
            across: match interface.division {
                Division::Items => [self.launch[1], self.launch[2]],
                _ => pair(self, Type::I64, offset_of!(Grid, across)),
            },
            multipliers: pair(self, Type::I32, offset_of!(Grid, multipliers)),
            shifts: pair(self, Type::I32, offset_of!(Grid, shifts)),
        };
        let (block, items) = (self.code.block(), self.argument(Type::I64, offset_of!(Grid, items)));
        let block = self.widen_index(block);
        let share = self.small_field(offset_of!(Grid, share));
        let first = self.code.binary(Binary::Mul, block, share);
        let left = self.code.binary(Binary::Sub, items, first);
        let run = self.code.binary(Binary::Min, left, share);
        let run = self.low_half(run);
        let run = self.widen_index(run);

        if interface.division == Division::Items {
            let item = |this: &mut Self, index| {
                let at = this.coordinates(index, &coordinates);
                this.call_on_item(definition, &parameters, index, at, Vec::new())
            };
            if totals.is_empty() && !self.options.is_cpu {
                let before = self.code.with_constant(Binary::Mul, block, interface.threads as u64);
                let thread = self.thread();
                let index = self.code.binary(Binary::Add, before, thread);
                let is_within = self.code.binary(Binary::Less, index, items);
                return self.step(|this| this.when(is_within, |this| item(this, index)));
            }
            self.step(|this| {
                this.share_out(run, |this, offset| {
                    let index = this.code.binary(Binary::Add, first, offset);
                    item(this, index)
                })
            })?;
            totals.iter().try_for_each(|total| self.combine_threads(total))?;
        } else {
            let part = self.part_of_block(interface.division, block, [first, run], &coordinates);
            let arguments = parameters.iter().map(|it| self.for_block(it, block, &part)).collect();
            // A reduction over nothing has one block, with no work.
            let has_work = match totals.is_empty() {
                true => self.code.boolean(true),
                false => self.code.binary(Binary::Less, block, self.launch[0]),
            };
            self.when(has_work, |this| this.call_function(definition, arguments).map(drop))?;
        }
        if totals.is_empty() { Ok(()) } else { self.combine_blocks(&totals) }
    }

    fn declare_launch(&mut self, division: Division) -> Flow<()> {
        if let Division::Tiles { size, .. } = division
            && !(1..=Grid::LIMIT)
                .contains(&size.iter().fold(1u64, |cells, len| cells.saturating_mul(*len as u64)))
        {
            return self.refuse("a tile has from 1 to 2³¹ − 1 cells");
        }
        let blocks = self.small_field(offset_of!(Grid, blocks));
        self.launch.push(blocks);
        for axis in 0..3 {
            let offset = offset_of!(Grid, extent) + axis * size_of::<u64>();
            let is_small = axis == 0 && division == Division::Rows;
            let len =
                if is_small { self.small_field(offset) } else { self.argument(Type::I64, offset) };
            self.launch.push(len);
        }
        if self.options.cuts_loops_short {
            let [current, cut] = [(); 2].map(|()| self.code.variable(Type::I32));
            let (zero, blocks) = (
                self.code.constant(Type::I32, 0),
                self.argument(Type::I32, offset_of!(Grid, blocks)),
            );
            self.code.set(current, zero);
            self.code.set(cut, zero);
            let nothing = self.code.with_constant(Binary::ShiftRight, blocks, 31);
            let three = self.code.with_constant(Binary::Add, nothing, 3);
            self.loop_watch = Some(LoopWatch { current, cut, three, has_loops: false });
        }
        Ok(())
    }

    fn parameter(
        &mut self,
        parameter: &Argument,
        offset: usize,
        totals: &mut Vec<Total>,
    ) -> Flow<Bound> {
        let &Argument { role, is_written, element } = parameter;
        if !element.is_aligned() {
            return self.refuse("a parameter's struct is packed; give it `#[repr(C)]` alone");
        } else if element.layout.size() > i32::MAX as usize / 2 {
            return self.too_large();
        }
        match role {
            Role::Item => return Ok(Bound::Item),
            Role::Block(_) => return Ok(Bound::Fixed(Operand::Block)),
            Role::Value => {
                let mut word = None;
                let mut number = |this: &mut Self, scalar, at| {
                    this.passed_number(scalar, offset + at, &mut word)
                };
                return self.value_of_type(element, &mut number).map(Bound::Fixed);
            }
            _ => {}
        }
        let first = Place::Buffer(element, self.buffer(offset, is_written, element.layout.align()));
        let len = self.argument(Type::I64, offset + size_of::<u64>());
        let all = self.line_of(first, element.layout.size() as u32, len);
        Ok(match (role, &element.form) {
            (Role::Element, _) => Bound::Element(all, is_written),
            (Role::View(_), _) => Bound::Part(all),
            (Role::Total(how), &Form::Scalar(scalar)) => {
                let identity = self.identity(how, scalar);
                let own = self.variable(&identity)?;
                totals.push(Total { how, scalar, own: own.clone(), result: all.first });
                Bound::Fixed(Operand::Total(how, Rc::new(own)))
            }
            _ => Bound::Fixed(Operand::View(Rc::new(all))),
        })
    }

    /// A narrow number is cut out of the word around it, which `word` keeps for its neighbours.
    fn passed_number(
        &mut self,
        scalar: Scalar,
        offset: usize,
        word: &mut Option<(usize, Value)>,
    ) -> Number {
        if scalar.bits() >= 32 {
            return scalar.with(self.argument(scalar.held_as(), offset));
        }
        let start = offset / 4 * 4;
        word.take_if(|(known, _)| *known != start);
        let (_, bits) = *word.get_or_insert_with(|| (start, self.argument(Type::I32, start)));
        let shifted =
            self.code.with_constant(Binary::ShiftRight, bits, 8 * (offset - start) as u64);
        let own = self.wrap(scalar.unsigned(), shifted);
        self.reinterpret(own, scalar)
    }

    /// The x, y and z of an item or a tile. With one row the multipliers are zero, so x is `number`.
    fn coordinates(&mut self, number: Value, with: &Coordinates) -> [Value; 3] {
        let divide = |code: &mut Builder, number: Value, axis: usize| {
            let low = code.convert(Conversion::Truncate, Type::I32, number);
            let [low, multiplier] = [low, with.multipliers[axis]]
                .map(|it| code.convert(Conversion::ZeroExtend, Type::I64, it));
            let product = code.binary(Binary::Mul, low, multiplier);
            let quotient = code.binary(Binary::ShiftRight, product, with.shifts[axis]);
            let whole = code.binary(Binary::Mul, quotient, with.across[axis]);
            [code.binary(Binary::Sub, number, whole), quotient]
        };
        let (zero, code) = (self.count(0), &mut self.code);
        let [x, row] = divide(code, number, 0);

        // Most launches have one plane, so the second division is skipped there.
        let [y, z] = [row, zero].map(|first| {
            let variable = code.variable(Type::I64);
            code.set(variable, first);
            variable
        });
        let is_further = code.binary(Binary::LessOrEqual, with.across[1], row);
        code.begin_arm(is_further, true);
        for (variable, value) in [y, z].into_iter().zip(divide(code, row, 1)) {
            code.set(variable, value);
        }
        let arms = [code.end_arm(), Arm::default()];
        code.join(is_further, arms, &[]);
        [x, code.get(y), code.get(z)]
    }

    /// Calls the kernel once `arguments` has one for each parameter.
    fn call_on_item(
        &mut self,
        definition: &Rc<Definition>,
        parameters: &[Bound],
        index: Value,
        at: [Value; 3],
        mut arguments: Vec<Operand>,
    ) -> Flow<()> {
        while let Some(parameter) = parameters.get(arguments.len()) {
            arguments.push(match parameter {
                Bound::Element(all, is_written) => {
                    let element = self.cell(all, &[index]);
                    if *is_written {
                        return self.with_own_cell(&element, |this, own| {
                            arguments.push(own);
                            this.call_on_item(definition, parameters, index, at, arguments)
                        });
                    }
                    Operand::reference(element)
                }
                Bound::Item if let Form::Record(fields) = Item::TYPE.form => {
                    let values =
                        [index].into_iter().chain(at).chain(self.launch[1..].iter().copied());
                    Operand::Record(fields, values.map(|it| USIZE.with(it).into()).collect())
                }
                Bound::Fixed(value) => value.clone(),
                _ => return self.unsupported(),
            });
        }
        self.call_function(definition, arguments).map(drop)
    }

    /// The part of the launch that a block has, with the number of its first item. `run` is where its
    /// chunk would start, and how long that would be.
    fn part_of_block(
        &mut self,
        division: Division,
        block: Value,
        [first, len]: [Value; 2],
        with: &Coordinates,
    ) -> (Value, View) {
        let (width, height) = (self.launch[1], self.launch[2]);
        let mut view = self.line_of(Place::Fixed(Operand::Block), 0, len);
        let first = match division {
            Division::Rows => {
                view.size[0] = width;
                self.code.binary(Binary::Mul, block, width)
            }
            Division::Tiles { axes, size } => {
                for (axis, tile) in self.coordinates(block, with).into_iter().enumerate() {
                    view.origin[axis] =
                        self.code.with_constant(Binary::Mul, tile, size[axis] as u64);
                    let left =
                        self.code.binary(Binary::Sub, self.launch[1 + axis], view.origin[axis]);
                    let len = self.code.with_constant(Binary::Min, left, size[axis] as u64);
                    let len = self.low_half(len);
                    view.size[axis] = self.widen_index(len);
                }
                view.pitch = [width, self.code.binary(Binary::Mul, width, height)];
                (view.axes, view.whole) = (axes, Some(size));
                let [x, y, z] = view.origin;
                [(y, view.pitch[0]), (z, view.pitch[1])].into_iter().fold(
                    x,
                    |sum, (count, pitch)| {
                        let cells = self.code.binary(Binary::Mul, count, pitch);
                        self.code.binary(Binary::Add, sum, cells)
                    },
                )
            }
            _ => {
                view.origin[0] = first;
                first
            }
        };
        (first, view)
    }

    fn for_block(
        &mut self,
        parameter: &Bound,
        block: Value,
        (first, part): &(Value, View),
    ) -> Operand {
        match parameter {
            Bound::Fixed(value) => value.clone(),
            Bound::Element(all, _) => Operand::reference(self.cell(all, &[block])),
            Bound::Part(all) => {
                let first = self.cell(all, &[*first]);
                Operand::View(Rc::new(View { first, step: all.step, ..part.clone() }))
            }
            Bound::Item => Operand::unit(),
        }
    }

    /// Ends the kernel. A thread that has failed tells the host, unless another already has.
    fn report_fault(&mut self) {
        let mut fault = self.code.end_body();
        if self.faults.is_empty() {
            return;
        }
        if let Some(watch) = self.loop_watch {
            // What fails after a loop was cut short is only a consequence of that.
            self.probe_loop_budget();
            let cut = self.code.get(watch.cut);
            let is_whole = self.code.with_constant(Binary::Equal, cut, 0);
            fault = self.code.select(is_whole, fault, cut);
        }
        let report = self.buffer(offset_of!(Grid, report), true, size_of::<u32>());
        let word = |position: i32| ir::Place::Buffer(Address { offset: 4 * position, ..report });
        let has_failed = self.code.with_constant(Binary::NotEqual, fault, 0);
        let _ = finishes(self.when(has_failed, |this| {
            let earlier = this.code.load(Type::I32, word(0), Access::Volatile);
            let is_first = this.code.with_constant(Binary::Equal, earlier, 0);
            this.when(is_first, |this| {
                this.code.store(word(0), fault, Access::Volatile);
                for position in 0..2 {
                    let launch =
                        this.argument(Type::I32, offset_of!(Grid, report_as) + 4 * position);
                    this.code.store(word(1 + position as i32), launch, Access::Volatile);
                }
                Ok(())
            })
        }));
    }
}
