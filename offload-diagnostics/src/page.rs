//! The memory report as one HTML page. It has no script, and its size is bounded.

use crate::summary::{Cell, Holder};
use crate::{ByteSize, Levels, Summary};
use std::fmt::{self, Display, Formatter, from_fn};
use std::time::Duration;

const LISTED_HOLDERS: usize = 20;
/// Holders from this rank on share a colour.
const LAST_COLOUR: usize = 7;
/// The chart's plotting area.
const LEFT: f64 = 80.0;
const WIDTH: f64 = 940.0;
const BOTTOM: f64 = 210.0;
const HEIGHT: f64 = 190.0;
const CELLS_IN_A_ROW: usize = 64;
const CELL_PITCH: usize = 16;

/// What a ledger's times count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axis {
    /// Nanoseconds since the run began.
    Nanoseconds,
    /// Allocations and frees.
    Steps,
}

impl Axis {
    fn describe(self, time: u64) -> String {
        match self {
            Self::Nanoseconds => format!("{:.1?}", Duration::from_nanos(time)),
            Self::Steps => format!("step {time}"),
        }
    }
}

fn escaped(text: &str) -> impl Display {
    from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            '\n' | '\t' => character.fmt(f),
            _ if character.is_control() => character.escape_default().fmt(f),
            _ => character.fmt(f),
        })
    })
}

/// A page that needs no other file, with a section for each pool.
pub fn memory_page(title: &str, axis: Axis, pools: &[Summary]) -> String {
    let sections = from_fn(|f| match pools {
        [] => f.write_str("<p>Nothing was allocated.</p>"),
        _ => pools.iter().try_for_each(|pool| section(f, axis, pool)),
    });
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="generator" content="offload memory report, version 1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Memory of {title}</title>
<style>{style}</style>
<h1>Memory of {title}</h1>
{sections}</html>
"#,
        title = escaped(title),
        style = include_str!("page.css"),
    )
}

fn section(f: &mut Formatter<'_>, axis: Axis, pool: &Summary) -> fmt::Result {
    let highest = pool.series.highest.iter().copied().fold(Levels::default(), Levels::max);
    writeln!(f, "<section><h2>{}</h2><dl>", escaped(&pool.name))?;
    for (name, bytes) in [
        ("Peak live", highest.live),
        ("Peak pending", highest.pending),
        ("Peak reserved", highest.reserved),
        ("Live at the end", pool.at_end.live),
    ] {
        writeln!(f, r#"<div><dt>{name}<dd title="{bytes} bytes">{}</div>"#, ByteSize(bytes))?;
    }
    writeln!(f, "<div><dt>Allocations<dd>{}</div></dl>", pool.allocations)?;
    chart(f, axis, pool, highest.reserved.max(highest.live))?;
    slabs(f, axis, pool)?;
    holders(f, pool)?;
    writeln!(f, "</section>")
}

fn chart(f: &mut Formatter<'_>, axis: Axis, pool: &Summary, most: u64) -> fmt::Result {
    let (columns, shift) = (&pool.series.highest, pool.series.shift);
    // Four grid lines at round sizes.
    let unit = (most / 32).max(1).next_power_of_two();
    let step = most.div_ceil(4).max(1).next_multiple_of(unit);
    let x = |column: f64| LEFT + WIDTH * column / columns.len().max(1) as f64;
    let y = |bytes: u64| BOTTOM - HEIGHT * (bytes as f64 / step as f64 / 4.0).min(1.0);
    writeln!(
        f,
        r#"<h3>Over time</h3><p>The highest level in each column.<i class="live"></i>live<i class="pending"></i>pending: freed, and waiting for work<i class="idle"></i>reserved</p>
<svg viewBox="0 0 1040 232" role="img" aria-label="Live, pending and reserved bytes over time">"#
    )?;
    type Level = fn(&Levels) -> u64;
    let layers: [(&str, Level); 3] = [
        ("idle", |levels| levels.reserved),
        ("pending", |levels| (levels.live + levels.pending).min(levels.reserved)),
        ("live", |levels| levels.live),
    ];
    for (class, level) in layers {
        write!(f, r#"<path class="{class}" d="M{LEFT} {BOTTOM}"#)?;
        for (next, levels) in (1..).zip(columns) {
            write!(f, "V{:.1}H{:.1}", y(level(levels)), x(next.into()))?;
        }
        writeln!(f, r#"V{BOTTOM}Z"/>"#)?;
    }
    for (quarter, anchor) in (0..).zip(["start", "middle", "middle", "middle", "end"]) {
        let (level, right) = (y(step * quarter), LEFT + WIDTH);
        let time = (u128::from(pool.series.end) * u128::from(quarter) / 4) as u64;
        writeln!(
            f,
            r#"<line x1="{LEFT}" x2="{right}" y1="{level}" y2="{level}"/><text x="74" y="{level}" dy="4" text-anchor="end">{}</text><text x="{}" y="227" text-anchor="{anchor}">{}</text>"#,
            ByteSize(step * quarter),
            LEFT + WIDTH * quarter as f64 / 4.0,
            axis.describe(time)
        )?;
    }
    let peak = x((pool.peak_time >> shift) as f64 + 0.5);
    writeln!(
        f,
        r#"<line class="peak" x1="{peak:.1}" x2="{peak:.1}" y1="15" y2="{BOTTOM}"/><text x="{peak:.1}" y="11" text-anchor="middle">peak</text>"#
    )?;
    for (first, group) in (0u64..).step_by(4).zip(columns.chunks(4)) {
        let Levels { live, pending, reserved } =
            group.iter().copied().fold(Levels::default(), Levels::max);
        let [live, pending, reserved] = [live, pending, reserved].map(ByteSize);
        writeln!(
            f,
            r#"<rect class="probe" x="{:.1}" width="{:.1}" y="20" height="{HEIGHT}"><title>{}: {live} live, {pending} pending, {reserved} reserved</title></rect>"#,
            x(first as f64),
            x(group.len() as f64) - LEFT,
            axis.describe(first << shift)
        )?;
    }
    writeln!(f, "</svg>")
}

fn slabs(f: &mut Formatter<'_>, axis: Axis, pool: &Summary) -> fmt::Result {
    const SIDE: usize = CELL_PITCH - 2;
    writeln!(
        f,
        r#"<h3>Slabs at the peak</h3><p>At {}, {} of {} were live. A square is {}, in address order, filled in the colour of its largest holder.</p>
<svg class="slabs" viewBox="0 0 {} {}" role="img" aria-label="The reserved memory at the peak">"#,
        axis.describe(pool.peak_time),
        ByteSize(pool.at_peak.live),
        ByteSize(pool.at_peak.reserved),
        ByteSize(pool.cell_bytes),
        CELLS_IN_A_ROW * CELL_PITCH,
        pool.cells.len().div_ceil(CELLS_IN_A_ROW).max(1) * CELL_PITCH
    )?;
    for (index, &Cell { address, live, pending, holder }) in pool.cells.iter().enumerate() {
        let (x, top) = (index % CELLS_IN_A_ROW * CELL_PITCH, index / CELLS_IN_A_ROW * CELL_PITCH);
        write!(f, "<g><title>{address:#x}: {} live", ByteSize(live))?;
        if let Some(rank) = holder {
            write!(f, ", most of it {}", escaped(&pool.holders[rank].name))?;
        }
        write!(f, "; {} pending</title>", ByteSize(pending))?;
        let colour = format!("h{}", holder.unwrap_or(0).min(LAST_COLOUR));
        let waiting = if pending > 0 { live + pending } else { 0 };
        for (class, bytes) in [("idle", pool.cell_bytes), ("pending", waiting), (&colour, live)] {
            // A few bytes still show, since they keep the slab from going back.
            let height = (bytes * SIDE as u64).div_ceil(pool.cell_bytes).min(SIDE as u64) as usize;
            if height > 0 {
                let y = top + SIDE - height;
                write!(
                    f,
                    r#"<rect class="{class}" x="{x}" y="{y}" width="{SIDE}" height="{height}"/>"#
                )?;
            }
        }
        writeln!(f, "</g>")?;
    }
    writeln!(f, "</svg>")
}

fn holders(f: &mut Formatter<'_>, pool: &Summary) -> fmt::Result {
    writeln!(f, "<h3>Largest holders at the peak</h3>")?;
    writeln!(f, "<table><tr><th>Label or call site<th>Size<th>Share<th>Blocks")?;
    let figures = |f: &mut Formatter<'_>, bytes, blocks| {
        let share = 100.0 * bytes as f64 / pool.at_peak.live.max(1) as f64;
        writeln!(f, "<td>{}<td>{share:.1}%<td>{blocks}", ByteSize(bytes))
    };
    let (listed, rest) = pool.holders.split_at(pool.holders.len().min(LISTED_HOLDERS));
    for (rank, Holder { name, bytes, blocks, site, .. }) in listed.iter().enumerate() {
        let name = format!(r#"<i class="h{}"></i>{}"#, rank.min(LAST_COLOUR), escaped(name));
        match site.as_ref().map(ToString::to_string) {
            Some(stack) => write!(
                f,
                "<tr><td><details><summary>{name}</summary><pre>{}</pre></details>",
                escaped(&stack)
            )?,
            None => write!(f, "<tr><td>{name}")?,
        }
        figures(f, *bytes, *blocks)?;
    }
    if !rest.is_empty() {
        write!(f, r#"<tr><td><i class="h{LAST_COLOUR}"></i>{} others"#, rest.len())?;
        figures(f, rest.iter().map(|it| it.bytes).sum(), rest.iter().map(|it| it.blocks).sum())?;
    }
    writeln!(f, "</table>")
}
