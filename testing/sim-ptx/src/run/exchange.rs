//! Shuffles, votes and the other instructions at which lanes meet. They need not come together, or
//! through the same instruction: each waits for the members that it names.

use super::turn::Turn;
use super::warp::Arrival;
use crate::FaultKind;
use crate::error::Outcome;
use crate::instruction::{Exchange, ExchangeKind, Pc, Shuffle};
use crate::race::Clock;
use crate::registers::{LANES, Mask, lanes, select};

/// What a shuffle gives from a lane that does not take part, for which the ISA defines nothing.
const UNDEFINED: u64 = 0xA5A5_A5A5;

/// The lane that a shuffle reads, unless that is out of range.
fn source_lane(shuffle: Shuffle, lane: usize, operand: u64, bounds: u64) -> Option<usize> {
    let [operand, clamp, segment] = [operand, bounds, bounds >> 8].map(|it| it as usize % LANES);
    let limit = lane & segment | clamp & !segment;
    let source = match shuffle {
        Shuffle::Up => return lane.checked_sub(operand).filter(|&source| source >= limit),
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (source <= limit).then_some(source)
}

/// The value and the predicate that one of the lanes in `participants` gets.
fn outputs(
    kind: ExchangeKind,
    arrivals: &[Arrival<'_>; LANES],
    participants: Mask,
    lane: usize,
) -> [u64; 2] {
    let value = |lane: usize| arrivals[lane].inputs[0];
    let ballot = || select(participants, |lane| value(lane) & 1 == 1);
    let equal = |of: crate::types::Integer| {
        select(participants, |other| of.truncate(value(other) ^ value(lane)) == 0)
    };
    match kind {
        ExchangeKind::Synchronize => [0; 2],
        ExchangeKind::Shuffle(shuffle) => {
            let [_, operand, bounds] = arrivals[lane].inputs;
            match source_lane(shuffle, lane, operand, bounds) {
                Some(source) if participants >> source & 1 == 1 => [value(source), 1],
                Some(_) => [UNDEFINED, 1],
                None => [value(lane), 0],
            }
        }
        ExchangeKind::Ballot => [ballot().into(), 0],
        ExchangeKind::Vote(mode) => [mode.of(ballot().count_ones(), participants.count_ones()), 0],
        ExchangeKind::MatchAny(of) => [equal(of).into(), 0],
        ExchangeKind::MatchAll(of) if equal(of) == participants => [participants.into(), 1],
        ExchangeKind::MatchAll(_) => [0; 2],
        ExchangeKind::Reduce(reduction, of) => [
            lanes(participants).map(value).reduce(|a, b| reduction.apply(of, a, b)).unwrap_or(0),
            0,
        ],
        ExchangeKind::Elect => {
            let leader = participants.trailing_zeros();
            [leader.into(), (leader as usize == lane).into()]
        }
    }
}

impl<'a> Turn<'_, 'a> {
    pub(super) fn arrive_at_exchange(
        &mut self,
        exchange: &'a Exchange,
        mask: Mask,
        pc: Pc,
    ) -> Outcome {
        for lane in lanes(mask) {
            let members = self.read(exchange.members)[lane] as Mask;
            if members >> lane & 1 == 0 {
                let what = format!("is not among the members that it names, {members:#x}");
                return Err(self.fault(FaultKind::DivergentBarrier, lane, &what));
            }
            let mut inputs = exchange.inputs.map(|input| self.read(input)[lane]);
            inputs[0] ^= u64::from(exchange.is_negated);
            self.warp.arrivals[lane] = Arrival { exchange: Some(exchange), members, inputs };
        }
        self.warp.at_exchange |= mask;
        self.warp.jump(mask, pc);
        Ok(())
    }

    /// Lets each set of lanes go on whose members have all come, or exited.
    pub(super) fn complete_exchanges(&mut self) {
        let mut unseen = self.warp.at_exchange;
        while let Some(first) = lanes(unseen).next() {
            let arrivals = &self.warp.arrivals;
            let participants = select(unseen, |lane| arrivals[lane].meets(&arrivals[first]));
            unseen &= !participants;
            if participants == arrivals[first].members & self.warp.alive {
                self.complete(participants);
            }
        }
    }

    fn complete(&mut self, participants: Mask) {
        let warp = &mut *self.warp;
        let mut known = None;
        for lane in lanes(participants) {
            let exchange = warp.arrivals[lane].exchange.expect("the lane has arrived");
            let words = outputs(exchange.kind, &warp.arrivals, participants, lane);
            exchange.outputs.into_iter().zip(words).for_each(|(to, word)| warp.set(lane, to, word));
            warp.pcs[lane] += 1;
            if exchange.kind == ExchangeKind::Synchronize {
                let known = known.get_or_insert_with(|| {
                    let (threads, mut known) =
                        (lanes(participants).map(|it| warp.thread(it)), Clock::default());
                    self.grid.order.publish(&mut self.block.order, threads, &mut known);
                    known
                });
                self.block.order.learn(warp.thread(lane), known);
            }
        }
        warp.at_exchange &= !participants;
    }
}
