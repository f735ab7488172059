//! Cutting a pitched operation into parts whose pitches a driver can express.

use crate::limits::{Limits, PlanePitch};
use offload_hal::{Extent, Pitch, Result};

/// `N` boxes of one extent, in its fewest dimensions: the ends of a copy, or the target of a fill.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Boxes<const N: usize> {
    /// Where each starts, counted from the first byte of the operation's own box.
    pub(crate) offsets: [u64; N],
    pub(crate) pitches: [Pitch; N],
    pub(crate) extent: Extent,
}

impl<const N: usize> Boxes<N> {
    pub(crate) fn new(pitches: [Pitch; N], extent: Extent) -> Self {
        Self { offsets: [0; N], pitches, extent }
    }

    /// Passes parts that cover the boxes once to `emit`. Each is one row, or within `limits`.
    pub(crate) fn cut(
        self,
        limits: &Limits,
        emit: &mut impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        let (extent @ Extent { height, depth, .. }, pitches) = (self.extent, self.pitches);
        if extent.rows() == 1 {
            return emit(self);
        }
        let rows_fit = pitches.iter().all(|pitch| pitch.row <= limits.max_pitch);
        let planes_fit = depth == 1
            || pitches.iter().all(|pitch| match limits.planes {
                PlanePitch::Unsupported => false,
                PlanePitch::WholeRows => pitch.plane.is_multiple_of(pitch.row),
                PlanePitch::Bytes => pitch.plane / pitch.row >= height,
            });
        let spans_fit = pitches.iter().all(|pitch| pitch.span(extent) <= Some(limits.max_span));
        if rows_fit && planes_fit && spans_fit {
            return emit(self);
        }

        // The same row of every plane is a box of two dimensions too, with the planes' pitch.
        let rows_are_fewer =
            height < depth && pitches.iter().all(|pitch| pitch.plane <= limits.max_pitch);
        let [rows_per_part, planes_per_part] = match (rows_fit && planes_fit, depth) {
            (true, 1) => [height.div_ceil(2), 1],
            (true, _) => [height, depth.div_ceil(2)],
            (false, _) if depth == 1 || rows_are_fewer => [1, depth],
            (false, _) => [height, 1],
        };
        for z in (0..depth).step_by(planes_per_part as usize) {
            for y in (0..height).step_by(rows_per_part as usize) {
                let (height, depth) =
                    (rows_per_part.min(height - y), planes_per_part.min(depth - z));
                self.part([0, y, z], Extent { height, depth, ..extent }).cut(limits, emit)?;
            }
        }
        Ok(())
    }

    fn part(mut self, origin: [u64; 3], extent: Extent) -> Self {
        for (offset, pitch) in self.offsets.iter_mut().zip(self.pitches) {
            *offset += pitch.offset(origin);
        }
        self.extent = extent.simplified(&mut self.pitches);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: Limits = Limits {
        longest_pattern: 1,
        longest_pitched_pattern: 0,
        max_pitch: u64::MAX,
        max_span: u64::MAX,
        planes: PlanePitch::WholeRows,
    };

    /// Cuts a box of rows of two bytes, checks that each row is covered once, and counts the parts.
    fn count_parts(limits: Limits, [height, depth]: [u64; 2], [row, plane]: [u64; 2]) -> usize {
        let (extent, pitch) = (Extent { width: 2, height, depth }, Pitch { row, plane });
        let (mut rows, mut count) = (Vec::new(), 0);
        let mut note = |Boxes { offsets: [start], pitches: [pitch], extent }: Boxes<1>| {
            let fits = pitch.row <= limits.max_pitch && pitch.span(extent) <= Some(limits.max_span);
            assert!(extent.width == 2 && (extent.rows() == 1 || fits));
            rows.extend(pitch.row_offsets(extent).map(|offset| start + offset));
            count += 1;
            Ok(())
        };
        Boxes::new([pitch], extent).cut(&limits, &mut note).unwrap();
        rows.sort_unstable();
        assert_eq!(rows, Vec::from_iter(pitch.row_offsets(extent)));
        count
    }

    #[test]
    fn planes_that_cannot_be_expressed_are_cut_along_the_shorter_axis() {
        assert_eq!(count_parts(ANY, [3, 50], [10, 40]), 1);
        assert_eq!(count_parts(ANY, [3, 50], [10, 41]), 3);
        assert_eq!(count_parts(ANY, [50, 3], [10, 501]), 3);
        let bytes = Limits { planes: PlanePitch::Bytes, ..ANY };
        assert_eq!(count_parts(bytes, [3, 50], [10, 41]), 1);
        assert_eq!(count_parts(bytes, [3, 50], [10, 29]), 3);
        let flat = Limits { planes: PlanePitch::Unsupported, ..ANY };
        assert_eq!(count_parts(flat, [3, 50], [10, 40]), 3);
    }

    #[test]
    fn a_pitch_past_the_limit_is_never_passed_on() {
        assert_eq!(count_parts(Limits { max_pitch: 40, ..ANY }, [3, 50], [10, 41]), 50);
        assert_eq!(count_parts(Limits { max_pitch: 9, ..ANY }, [3, 50], [10, 40]), 150);
    }

    #[test]
    fn a_span_past_the_limit_is_halved_until_it_fits() {
        assert_eq!(count_parts(Limits { max_span: 1000, ..ANY }, [3, 49], [10, 40]), 2);
        assert_eq!(count_parts(Limits { max_span: 12, ..ANY }, [3, 5], [10, 40]), 10);
    }
}
