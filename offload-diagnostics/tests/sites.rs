//! Real stacks, captured from another crate, since a report hides this crate's own frames.

use offload_diagnostics::{Site, Sites};
use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

#[inline(never)]
fn the_caller() -> Site {
    black_box(Sites::default().here().unwrap())
}

fn assert_names_the_caller(caller: &str) {
    let (name, _) = caller.split_once(" at ").unwrap_or((caller, ""));
    assert!(name.ends_with("the_caller") && !name.contains('['), "{caller}");
}

#[test]
fn the_first_frame_is_the_callers_with_no_hash() {
    assert_names_the_caller(the_caller().caller());
}

#[test]
fn a_site_is_captured_and_named_before_main() {
    static CALLER: OnceLock<String> = OnceLock::new();
    extern "C" fn construct() {
        CALLER.get_or_init(|| the_caller().caller().into());
    }
    #[used]
    #[unsafe(link_section = ".init_array")]
    static CONSTRUCTOR: extern "C" fn() = construct;

    assert_names_the_caller(CALLER.get().unwrap());
}

#[test]
fn a_site_is_captured_and_named_while_a_threads_locals_are_destroyed() {
    struct AtExit(Sender<String>);
    impl Drop for AtExit {
        fn drop(&mut self) {
            self.0.send(the_caller().caller().into()).unwrap();
        }
    }
    thread_local!(static AT_EXIT: OnceLock<AtExit> = const { OnceLock::new() });

    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        AT_EXIT.with(|local| _ = local.set(AtExit(sender)));
        // Any local that this creates is destroyed before `AT_EXIT`.
        the_caller().caller();
    });
    assert_names_the_caller(&receiver.recv().unwrap());
}
