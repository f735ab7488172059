//! What the language lacks.

use offload_rt::lang::*;

#[derive(Clone, Copy, Value)]
struct Point(f32, f32);

impl Point {
    fn length(self) -> f32 {
        self.0.hypot(self.1)
    }
}

#[derive(Clone, Copy, Value)]
enum Colour {
    Red,
}

fn Swapped(x: f32, y: f32) -> Point {
    Point(y, x)
}

#[derive(Clone, Copy, Value)]
struct Metres(f32);

impl std::ops::Deref for Metres {
    type Target = f32;

    fn deref(&self) -> &f32 {
        &self.0
    }
}

fn plain(x: f32) -> f32 {
    x
}

#[function]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

macro_rules! bodies {
    ($($name:ident($x:ident, $y:ident) $body:block)*) => {$(
        #[kernel]
        fn $name($x: &[f32], $y: &mut f32) $body
    )*};
}

bodies! {
    unmarked_function(x, y) { *y = plain(x[0]); }
    library_function(x, y) { std::mem::swap(y, y); }
    own_method(x, y) { *y = Point(x[0], x[1]).length(); }
    own_operator(x, y) { *y = (Point(0.0, 1.0) + Point(1.0, 0.0)).0; }
    associated_function(x, y) { *y = f32::default(); }
    iterator(x, y) { *y = x.iter().sum(); }
    option(x, y) { *y = x.get(0); }
    some(x, y) { let maybe = Some(1); }
    if_let(x, y) { if let [first] = x { *y = *first; } }
    late_value(x, y) { let value; value = 1.0; }
    chosen_reference(x, y) { let either = if *y > 0.0 { &x[0] } else { &x[1] }; }
    reference_operand(x, y) { *y = y * 2.0; }
    printing(x, y) { println!("{y}"); }
    allocation(x, y) { let all = vec![0.0; 3]; }
    text(x, y) { let name = "x"; }
    formatted_message(x, y) { assert!(*y > 0.0, "{y} is negative"); }
    endless_range(x, y) { for i in 0.. { *y += x[i]; } }
    moving_closure(x, y) { let get = move |i: usize| x[i]; }
    checked_arithmetic(x, y) { x.len().checked_sub(1); }
    chained_option(x, y) { *y = *x.get(3).unwrap_or(&0.0); }
    chunks(x, y) { for pair in x.chunks(2) { *y += pair[0]; } }
    swapped_elements(x, y) { let mut pair = [1, 2]; pair.swap(0, 1); }
    mixed_types(x, y) { *y = x[0] * x.len(); }
    hidden_variable(x, y) { let k = 1; { const k: u32 = 2; } }
    repeated_guard(x, y) { match (0, 0) { (0, _) | (_, 0) if { *y += 1.0; false } => {} _ => {} } }
    false_constructor(x, y) { *y = Swapped(x[0], x[1]).0; }
    conditional_code(x, y) { #[cfg(test)] let scale = 2.0; }
}

#[kernel]
fn returns_a_value(x: &f32) -> f32 {
    *x
}

#[kernel]
fn takes_a_bool(flag: bool) {}

#[kernel]
fn gives_an_ordering(cells: &[Atomic<u32>]) {
    cells[0].fetch_add(1, std::sync::atomic::Ordering::Relaxed);
}

#[kernel]
fn calls_the_library(y: &mut f32) {
    *y = std::hint::black_box(*y);
}

fn main() {}
