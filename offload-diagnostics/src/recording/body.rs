//! A recording's fields in order. A number takes 8 bytes, and bytes and lists follow their count.

use super::launch::{Argument, Recording, Region};
use std::io::{self, Write};

const MAX_ARGUMENT_BYTES: usize = 1 << 20;
/// No device's addresses reach this.
const ADDRESS_LIMIT: u64 = u64::MAX - (1 << 30);

struct Writer<'a>(&'a mut dyn Write);

impl Writer<'_> {
    fn number(&mut self, number: u64) -> io::Result<()> {
        self.0.write_all(&number.to_le_bytes())
    }

    fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.number(bytes.len() as u64)?;
        self.0.write_all(bytes)
    }

    fn optional(&mut self, bytes: Option<&[u8]>) -> io::Result<()> {
        self.number(bytes.is_some().into())?;
        bytes.map_or(Ok(()), |bytes| self.bytes(bytes))
    }
}

pub(super) fn write(it: &Recording, to: &mut dyn Write) -> io::Result<()> {
    let mut to = Writer(to);
    for text in [&it.device, &it.architecture, &it.kernel] {
        to.bytes(text.as_bytes())?;
    }
    to.number(if it.takes_array { 2 } else { it.is_plain_call.into() })?;
    to.bytes(&it.image)?;
    for number in it.grid.into_iter().chain(it.block).chain([it.block_memory]) {
        to.number(number.into())?;
    }
    to.number(it.arguments.len() as u64)?;
    for argument in &it.arguments {
        to.number(argument.offset as u64)?;
        to.bytes(&argument.value)?;
    }
    to.number(it.regions.len() as u64)?;
    for region in &it.regions {
        to.number(region.address)?;
        to.optional(region.global.as_deref().map(str::as_bytes))?;
        to.bytes(&region.before)?;
        to.optional(region.after.as_deref())?;
    }
    to.number(it.has_output.into())
}

type Parsed<T> = Result<T, &'static str>;

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let (number, rest) = self.0.split_first_chunk().ok_or("a field is missing")?;
        self.0 = rest;
        T::try_from(u64::from_le_bytes(*number)).map_err(|_| "a number is too large")
    }

    fn flag(&mut self) -> Parsed<bool> {
        [false, true].get(self.number::<usize>()?).copied().ok_or("a flag is neither 0 nor 1")
    }

    fn bytes(&mut self) -> Parsed<Vec<u8>> {
        let length = self.number::<usize>()?;
        Ok(self.0.split_off(..length).ok_or("a field passes its end")?.into())
    }

    fn text(&mut self) -> Parsed<String> {
        String::from_utf8(self.bytes()?).map_err(|_| "a name is not UTF-8")
    }

    fn optional<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.flag()?.then(|| item(self)).transpose()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        (0..self.number::<u64>()?).map(|_| item(self)).collect()
    }
}

pub(super) fn read(body: &[u8], version: u32) -> Parsed<Recording> {
    let mut from = Reader(body);
    let (device, architecture, kernel) = (from.text()?, from.text()?, from.text()?);
    let convention = from.number::<u64>()?;
    if convention > version.into() {
        return Err("its calling convention is unknown");
    }
    let recording = Recording {
        device,
        architecture,
        kernel,
        is_plain_call: convention > 0,
        takes_array: convention == 2,
        image: from.bytes()?,
        grid: [from.number()?, from.number()?, from.number()?],
        block: [from.number()?, from.number()?, from.number()?],
        block_memory: from.number()?,
        arguments: from
            .list(|from| Ok(Argument { offset: from.number()?, value: from.bytes()? }))?,
        regions: from.list(|from| {
            let (address, global) = (from.number()?, from.optional(Reader::text)?);
            let (before, after) = (from.bytes()?, from.optional(Reader::bytes)?);
            Ok(Region { address, global, before, after })
        })?,
        has_output: from.flag()?,
    };
    if !from.0.is_empty() {
        return Err("other bytes follow its last field");
    }
    check(&recording).map(|()| recording)
}

fn check(Recording { arguments, regions, .. }: &Recording) -> Parsed<()> {
    let mut end = 0;
    for Argument { offset, value } in arguments {
        if !(end..=MAX_ARGUMENT_BYTES).contains(offset) || end == 0 && *offset != 0 {
            return Err("an argument is out of place");
        }
        end = offset + value.len();
    }
    let mut spans = Vec::new();
    for Region { address, before, after, .. } in regions {
        if before.is_empty() || after.as_ref().is_some_and(|after| after.len() != before.len()) {
            return Err("a block has no one size");
        }
        spans.push((*address, address.saturating_add(before.len() as u64)));
    }
    spans.sort_unstable();
    spans.push((ADDRESS_LIMIT, u64::MAX));
    let are_apart = spans.windows(2).all(|pair| pair[0].1 <= pair[1].0);
    are_apart.then_some(()).ok_or("blocks overlap, or lie past the last address")
}
