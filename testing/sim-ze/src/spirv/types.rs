//! Types with OpenCL C's layout, and the bytes of constants.

use super::error::{damaged, ensure};
use offload_sim::Result;
use spirv::StorageClass;
use std::collections::BTreeMap;
use std::ops::Range;

/// Keeps the sums of a damaged module's sizes from overflowing.
const LARGEST_TYPE: usize = 1 << 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(super) bytes: usize,
    alignment: usize,
}

impl Layout {
    pub(super) const POINTER: Self = Self::natural(8);

    const fn natural(bytes: usize) -> Self {
        Self { bytes, alignment: bytes }
    }
}

/// Where the members of a C struct lie.
pub(super) fn place(members: impl IntoIterator<Item = Layout>) -> Vec<Range<usize>> {
    let mut end = 0_usize;
    let next = |member: Layout| {
        let start = end.next_multiple_of(member.alignment);
        end = start + member.bytes;
        start..end
    };
    members.into_iter().map(next).collect()
}

#[derive(Default)]
pub(super) struct Types {
    layouts: BTreeMap<u32, Layout>,
    /// Storage class and pointee.
    pointers: BTreeMap<u32, (StorageClass, u32)>,
    /// The bytes from one element of an array or vector to the next.
    strides: BTreeMap<u32, usize>,
    members: BTreeMap<u32, Vec<Range<usize>>>,
    /// A constant's first bytes. The rest are zero.
    values: BTreeMap<u32, Vec<u8>>,
    pub(super) packed: Vec<u32>,
}

impl Types {
    pub(super) fn layout(&self, id: u32) -> Result<Layout> {
        self.layouts.get(&id).copied().ok_or_else(|| damaged(format!("%{id} is no sized type")))
    }

    pub(super) fn pointer(&self, id: u32) -> Option<(StorageClass, u32)> {
        self.pointers.get(&id).copied()
    }

    pub(super) fn value(&self, id: u32) -> &[u8] {
        self.values.get(&id).map_or(&[], Vec::as_slice)
    }

    fn define(&mut self, id: u32, layout: Layout) -> Result {
        ensure(layout.bytes <= LARGEST_TYPE && layout.alignment > 0, "a type's size is absurd")?;
        self.layouts.insert(id, layout);
        Ok(())
    }

    pub(super) fn scalar(&mut self, id: u32, bits: u32) -> Result {
        ensure(matches!(bits, 8 | 16 | 32 | 64), "a number has an odd width")?;
        self.define(id, Layout::natural(bits as usize / 8))
    }

    /// Three components take the room of four.
    pub(super) fn vector(&mut self, id: u32, component: u32, count: u32) -> Result {
        let stride = self.layout(component)?.bytes;
        self.strides.insert(id, stride);
        self.define(
            id,
            Layout::natural(stride.saturating_mul((count as usize).next_power_of_two())),
        )
    }

    pub(super) fn array(&mut self, id: u32, element: u32, length: u32) -> Result {
        let Layout { bytes, alignment } = self.layout(element)?;
        let length =
            self.value(length).iter().rfold(0, |high, &byte| high << 8 | usize::from(byte));
        self.strides.insert(id, bytes);
        self.define(id, Layout { bytes: bytes.saturating_mul(length), alignment })
    }

    pub(super) fn structure(&mut self, id: u32, members: &[u32]) -> Result {
        let mut members = members.iter().map(|&it| self.layout(it)).collect::<Result<Vec<_>>>()?;
        if self.packed.contains(&id) {
            members.iter_mut().for_each(|member| member.alignment = 1);
        }
        let alignment = members.iter().map(|member| member.alignment).max().unwrap_or(1);
        let places = place(members);
        let bytes = places.last().map_or(0, |last| last.end).next_multiple_of(alignment);
        self.members.insert(id, places);
        self.define(id, Layout { bytes, alignment })
    }

    pub(super) fn point(&mut self, id: u32, class: StorageClass, pointee: u32) -> Result {
        self.pointers.insert(id, (class, pointee));
        self.define(id, Layout::POINTER)
    }

    pub(super) fn constant(&mut self, of_type: u32, id: u32, words: &[u32]) -> Result {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes());
        self.values.insert(id, bytes.take(self.layout(of_type)?.bytes).collect());
        Ok(())
    }

    pub(super) fn composite(&mut self, of_type: u32, id: u32, parts: &[u32]) -> Result {
        let mut bytes = Vec::new();
        for (index, &part) in parts.iter().enumerate() {
            let member = self.members.get(&of_type).and_then(|it| it.get(index)).map(|it| it.start);
            let start = member.or_else(|| self.strides.get(&of_type).map(|stride| stride * index));
            let start = start.filter(|&start| start <= LARGEST_TYPE);
            bytes.resize(start.ok_or_else(|| damaged("a constant does not fit its type"))?, 0);
            bytes.extend(self.value(part));
        }
        self.values.insert(id, bytes);
        Ok(())
    }
}
