//! Copies in two and three dimensions.

use crate::rig::*;
use offload_sim::call;

/// An address, a `ze_copy_region_t`, a pitch and a slice pitch.
type End = (u64, [u32; 6], u32, u32);

fn copy(rig: Rig, list: u64, to: End, from: End) -> u32 {
    let ze = rig.ze;
    let (target, source) = (to.1.as_ptr(), from.1.as_ptr());
    call!(ze.zeCommandListAppendMemoryCopyRegion(
        list, to.0, target, to.2, to.3, from.0, source, from.2, from.3, 0, 0, 0
    ))
}

#[test]
fn a_region_copy_moves_only_its_rows() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (list, out) = (rig.list(IN_ORDER), rig.memory());
    let source: [u8; 24] = std::array::from_fn(|index| index as u8);
    let from = (source.as_ptr() as u64, [1, 1, 0, 2, 2, 2], 4, 12);
    assert_eq!(copy(rig, list, (out, [0, 0, 0, 2, 2, 2], 4, 8), from), 0);
    ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
    let rows = [0, 4, 8, 12].map(|offset| read(out + offset));
    assert_eq!(rows, [0xA5A5_0605, 0xA5A5_0A09, 0xA5A5_1211, 0xA5A5_1615]);
}

#[test]
fn regions_must_agree_fit_and_not_overlap() {
    let ze = simulator();
    let (rig, _hold) = (Rig::new(&ze), ze.hold_streams());
    let (list, a, b) = (rig.list(0), rig.memory(), rig.memory());
    let plane = |at, x, pitch| (at, [x, 0, 0, 4, 8, 0], pitch, 0);
    let from = |end| copy(rig, list, plane(a, 0, 8), end);
    refused!(ze, from(plane(b, 5, 8)), "below the width");
    refused!(ze, from(plane(b, 0, 9)), "past the memory's end");
    refused!(ze, from(plane(a, 3, 8)), "overlap");
    refused!(ze, from((b, [0, 0, 0, 4, 7, 0], 8, 0)), "differ in shape");
    refused!(ze, from((b, [0, 0, 0, 4, 8, 1], 8, 32)), "slice is lower");
    assert_eq!(from(plane(b, 0, 8)), 0);
    assert_eq!(rig.fill(list, a + 4, 0, 0, &[]), 0, "a gap is not in use");
    refused!(ze, rig.fill(list, a + 8, 0, 0, &[]), "no event or barrier");
}
