//! Levels over time, in bounded memory.

use crate::Levels;

const MAX_COLUMNS: u64 = 1024;

/// The highest levels in each of some equal spans of time. When it is full, the spans double.
#[derive(Clone, Debug, Default)]
pub(crate) struct Series {
    pub(crate) highest: Vec<Levels>,
    /// A span is two to this power long.
    pub(crate) shift: u32,
    pub(crate) end: u64,
    current: Levels,
}

impl Series {
    pub(crate) fn sample(&mut self, time: u64, levels: Levels) {
        self.end = self.end.max(time);
        while self.end >> self.shift >= MAX_COLUMNS {
            let merged = |pair: &[Levels]| pair[0].max(pair[pair.len() - 1]);
            self.highest = self.highest.chunks(2).map(merged).collect();
            self.shift += 1;
        }
        let column = (self.end >> self.shift) as usize;
        self.highest.resize(column + 1, self.current);
        self.highest[column] = self.highest[column].max(levels);
        self.current = levels;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_peak_survives_any_length_of_run() {
        let mut series = Series::default();
        for time in 0..1_000_000 {
            let live = if time == 123_457 { 99 } else { time % 7 };
            series.sample(time * 1000, Levels { live, ..Levels::default() });
        }
        assert!(series.highest.len() <= MAX_COLUMNS as usize);
        assert_eq!(series.highest[123_457_000 >> series.shift].live, 99);
        series.sample(u64::MAX, Levels::default());
        assert_eq!(series.highest[0].live, 99);
    }
}
