//! What map and motion clauses do to a table, by the rules of OpenMP 5.2.

use crate::abi::MapType;
use crate::clauses::{Clauses, Item};
use crate::device::Device;
use crate::registry::has_unified_memory;
use crate::report::{Result, inform, topic};
use crate::table::{Attachment, Key, Mapping, Owner, Table};
use crate::transfer::{Direction, Plan};
use crate::{settings, strided};
use offload_rt::MemoryKind;
use smallvec::SmallVec;
use std::ops::Range;

/// The start of a partly mapped struct or array is a multiple of this, so that its parts are aligned.
const STRUCT_ALIGNMENT: usize = 64;

/// An item's hold on a mapping, until the construct ends.
#[derive(Clone)]
pub(crate) struct Claim {
    key: Key,
    made_by: u64,
    host: Range<usize>,
    kind: MapType,
}

pub(crate) type Claims = SmallVec<[Claim; 12]>;

/// One construct's turn with a table.
pub(crate) struct Turn<'a> {
    pub(crate) device: &'a Device,
    pub(crate) table: &'a mut Table,
    pub(crate) plan: &'a mut Plan,
}

fn pointer_of(item: &Item, size: usize) -> Range<usize> {
    item.base..item.base.saturating_add(size)
}

impl<'a> Turn<'a> {
    #[inline]
    pub(crate) fn new(device: &'a Device, table: &'a mut Table, plan: &'a mut Plan) -> Self {
        table.construct += 1;
        Self { device, table, plan }
    }

    /// # Safety
    /// The items are a compiler's.
    #[inline]
    pub(crate) unsafe fn enter(&mut self, items: &[Item], claims: &mut Claims) -> Result<()> {
        let mut has_pointers = false;
        for item in items {
            has_pointers |= item.kind.has(MapType::POINTER_AND_OBJECT | MapType::ATTACH);
            if !item.is_storage() {
                continue;
            }
            if item.kind.has(MapType::POINTER_AND_OBJECT) {
                self.enter_pointer(item, claims)?;
            }
            // SAFETY: the caller's contract.
            self.enter_storage(item, unsafe { item.origin() }, claims)?;
        }
        if has_pointers {
            let attaches = |item: &&Item| !item.kind.has(MapType::LITERAL | MapType::PRIVATE);
            // SAFETY: the caller's contract.
            items.iter().filter(attaches).for_each(|item| unsafe { self.attach_if_due(item) });
        }
        Ok(())
    }

    #[cold]
    fn enter_pointer(&mut self, item: &Item, claims: &mut Claims) -> Result<()> {
        let kind = MapType(
            item.kind.0 & (MapType::HOLD | MapType::CLOSE | MapType::PRESENT) | MapType::TO,
        );
        let pointer = Item { begin: item.base, size: 8, kind, has_members: false, ..*item };
        self.enter_storage(&pointer, item.base, claims)
    }

    #[inline]
    fn enter_storage(&mut self, item: &Item, origin: usize, claims: &mut Claims) -> Result<()> {
        let (host, kind) = (item.range(), item.kind);
        let key = match self.table.matching(&host) {
            Some(key) => key,
            None if has_unified_memory() && !kind.has(MapType::CLOSE) => return Ok(()),
            None if kind.has(MapType::PRESENT) => return Err(self.not_present(item)),
            None if host.is_empty() => {
                inform!(ABSENT, "{item} matches no mapping, and keeps its value");
                return Ok(());
            }
            None => self.create(item, origin)?,
        };
        let (construct, mapping) = (self.table.construct, &mut self.table[key]);
        if !(host.is_empty() || mapping.contains(&host) || kind.has(MapType::IMPLICIT)) {
            return Err(item.refuse(format_args!(
                "is mapped only in part, and cannot be extended: there is {mapping}"
            )));
        }
        self.plan.follow(mapping);
        let count = &mut mapping.counts[usize::from(kind.has(MapType::HOLD))];
        if std::mem::replace(&mut count.changed_by, construct) != construct {
            count.value += 1;
        }
        let is_new = mapping.made_by == construct;
        if !is_new {
            inform!(FOUND, "{item} lies in {mapping}");
        }
        if kind.has(MapType::TO) && (is_new || kind.has(MapType::ALWAYS)) {
            self.plan.copy(Direction::ToDevice, key, mapping, &host);
        }
        claims.push(Claim { key, made_by: mapping.made_by, host, kind });
        Ok(())
    }

    #[inline]
    fn create(&mut self, item: &Item, origin: usize) -> Result<Key> {
        // Being inside its block, a mapping cannot be freed by `omp_target_free`.
        let skew = item.begin.wrapping_sub(origin) % STRUCT_ALIGNMENT;
        let lead = self.device.properties.min_alignment + skew as u64;
        let open = self.device.open()?;
        let block = open.allocate(MemoryKind::Device, lead + item.size as u64, 1);
        let block = block.map_err(|why| item.refuse(format_args!("cannot be mapped: {why}")))?;
        let (address, owner) = (block.offset(lead).0, Owner::Constructs(block));
        let mut mapping = Mapping::new(item.range(), address, owner, self.table.construct);
        mapping.base = origin;
        if open.is_watched() {
            item.name.expression().inspect(|name| open.set_label(block, name));
        }
        if settings::informs(!0) {
            mapping.set_name(item.name);
            inform!(CHANGES, "device {} maps {item} at {address:#x}", self.device.number);
        }
        let earlier = self.plan.awaited();
        self.plan.follow_draining(&mut self.table.draining, &mapping.host);
        let key = self.table.insert(mapping);
        // Others must not get to the host's range through it before we do.
        if self.plan.awaited() > earlier {
            self.plan.touch(key, &self.table[key]);
        }
        Ok(key)
    }

    #[cold]
    fn not_present(&self, item: &Item) -> crate::report::Failure {
        item.refuse(format_args!("must be present on device {}, and is not", self.device.number))
    }

    /// # Safety
    /// The item is a compiler's.
    unsafe fn attach_if_due(&mut self, item: &Item) {
        let is_separate = item.kind.has(MapType::ATTACH);
        if !is_separate && !item.kind.has(MapType::POINTER_AND_OBJECT) {
            return;
        }
        let pointer = pointer_of(item, if is_separate { item.size.max(8) } else { 8 });
        let target = self.table.matching(&(item.begin..item.begin));
        let Some(holder) = self.table.containing(&pointer) else { return };
        let Some(target) = target else {
            // It may still lead to a `close` copy that is gone.
            if has_unified_memory() && self.table[holder].attached.contains_key(&pointer.start) {
                // SAFETY: the caller's contract.
                self.attach(holder, pointer, unsafe { item.origin() } as u64);
            }
            return;
        };
        let is_new = |key| self.table[key].made_by == self.table.construct;
        if !is_separate || is_new(holder) || is_new(target) || item.kind.has(MapType::ALWAYS) {
            // SAFETY: the caller's contract.
            self.attach(holder, pointer, self.table[target].translate(unsafe { item.origin() }));
        }
    }

    /// Makes the device's copy of `pointer`, which lies in `holder`, have this value.
    pub(crate) fn attach(&mut self, holder: Key, pointer: Range<usize>, value: u64) {
        let (mapping, attachment) =
            (&mut self.table[holder], Attachment { value, size: pointer.len() });
        if mapping.attached.insert(pointer.start, attachment) != Some(attachment)
            || pointer.len() > 8
        {
            self.plan.follow(mapping);
            self.plan.copy(Direction::ToDevice, holder, mapping, &pointer);
            self.plan.write_word(mapping.translate(pointer.start), value);
        }
    }

    /// The device's counterpart of `origin`, by the mapping that `host` matches. Without one, the
    /// host's own address.
    #[inline]
    pub(crate) fn translate(&mut self, origin: usize, host: &Range<usize>) -> u64 {
        self.table.matching(host).map_or(origin as u64, |key| self.table[key].translate(origin))
    }

    /// Answers `use_device_ptr` and `use_device_addr`.
    ///
    /// # Safety
    /// The clauses are a compiler's.
    #[inline]
    pub(crate) unsafe fn answer(&mut self, clauses: &Clauses) {
        for (index, item) in
            clauses.iter().enumerate().filter(|(_, item)| item.kind.has(MapType::RETURNED))
        {
            // SAFETY: the caller's contract.
            clauses.answer(index, self.translate(unsafe { item.origin() }, &item.range()));
        }
    }

    /// What a construct that only ends mappings has to release.
    #[inline]
    pub(crate) fn find_claims(&mut self, items: &[Item], claims: &mut Claims) -> Result<()> {
        for item in items.iter().filter(|item| item.is_storage()) {
            let (host, kind) = (item.range(), item.kind);
            if kind.has(MapType::POINTER_AND_OBJECT) && kind.parent().is_none() {
                let (host, kind) =
                    (pointer_of(item, 8), MapType(kind.0 & (MapType::HOLD | MapType::DELETE)));
                claims.extend(self.table.containing(&host).map(|key| self.claim(key, host, kind)));
            }
            let suits = |mapping: &Mapping| {
                host.is_empty() || mapping.contains(&host) || kind.has(MapType::IMPLICIT)
            };
            match self.table.matching(&host).filter(|key| suits(&self.table[*key])) {
                Some(key) => claims.push(self.claim(key, host, kind)),
                None => self.pass_over(item)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn claim(&self, key: Key, host: Range<usize>, kind: MapType) -> Claim {
        Claim { key, made_by: self.table[key].made_by, host, kind }
    }

    fn pass_over(&self, item: &Item) -> Result<()> {
        if item.kind.has(MapType::PRESENT) && !has_unified_memory() {
            return Err(self.not_present(item));
        }
        inform!(
            ABSENT,
            "{item} is not mapped on device {}, and is passed over",
            self.device.number
        );
        Ok(())
    }

    /// All counts fall first, so that what is copied back does not depend on the order of the items.
    #[inline]
    pub(crate) fn exit(&mut self, claims: &[Claim]) {
        let construct = self.table.construct;
        for Claim { key, made_by, kind, .. } in claims {
            let Some(mapping) = self.table.surviving(*key, *made_by) else { continue };
            let count = &mut mapping.counts[usize::from(kind.has(MapType::HOLD))];
            let is_first = std::mem::replace(&mut count.changed_by, construct) != construct;
            count.value = if kind.has(MapType::DELETE) {
                0
            } else {
                count.value.saturating_sub(is_first.into())
            };
        }
        for Claim { key, made_by, host, kind } in
            claims.iter().filter(|claim| claim.kind.has(MapType::FROM))
        {
            let is_due = |mapping: &&mut Mapping| mapping.is_spent() || kind.has(MapType::ALWAYS);
            if let Some(mapping) = self.table.surviving(*key, *made_by).filter(is_due) {
                self.plan.follow(mapping);
                self.plan.copy(Direction::ToHost, *key, mapping, host);
            }
        }
        for Claim { key, made_by, .. } in claims {
            if self.table.surviving(*key, *made_by).is_some_and(|mapping| mapping.is_spent()) {
                let mut mapping = self.table.remove(*key);
                inform!(CHANGES, "device {} unmaps {mapping}", self.device.number);
                self.plan.follow(&mut mapping);
                if let Owner::Constructs(block) = mapping.owner {
                    self.plan.free(mapping.host, block);
                }
            }
        }
        self.show_table();
    }

    /// # Safety
    /// The items are a compiler's.
    #[inline]
    pub(crate) unsafe fn update(&mut self, items: &[Item]) -> Result<()> {
        for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_storage()) {
            if item.kind.has(MapType::STRIDED) {
                // SAFETY: the caller's contract.
                let mut section = unsafe { strided::Section::read(items, index) }?;
                section.fit(|range| self.table.containing(range).is_some());
                section.runs().try_for_each(|run| self.update_range(item, &run))?;
            } else if item.size > 0 && !item.has_members {
                self.update_range(item, &item.range())?;
            }
        }
        Ok(())
    }

    #[inline]
    fn update_range(&mut self, item: &Item, host: &Range<usize>) -> Result<()> {
        let Some(key) = self.table.containing(host) else { return self.pass_over(item) };
        let mapping = &mut self.table[key];
        self.plan.follow(mapping);
        for (bit, direction) in
            [(MapType::FROM, Direction::ToHost), (MapType::TO, Direction::ToDevice)]
        {
            if item.kind.has(bit) {
                self.plan.copy(direction, key, mapping, host);
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn show_table(&self) {
        if settings::informs(topic::TABLE) {
            show(self.device, self.table);
        }
    }
}

#[cold]
pub(crate) fn show(device: &Device, table: &Table) {
    table.in_order().for_each(|mapping| {
        crate::report::say(format_args!("device {} has {mapping}", device.number))
    });
}
