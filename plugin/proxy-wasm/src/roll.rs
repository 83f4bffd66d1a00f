//! The roll of VMs, which they keep together in Envoy's shared data.
//!
//! Envoy runs one VM on its main thread, which sees no requests, and one on each worker. A trap or a
//! new module brings more. A run is counted rightly only if one VM sees all of it, so the roll lets
//! one serve at a time. It also finds those that are gone, whose undelivered spans another adopts.

use std::collections::BTreeMap;

use runfold_core::Instant;
use serde::{Deserialize, Serialize};

pub type VmId = u32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Member {
    pub id: VmId,
    /// Highest for the VM that was last given a configuration.
    pub rank: u32,
}

/// How many beats of the others a VM may miss. Beats, not the clock: a frozen process misses none.
const MAX_MISSED_BEATS: u32 = 80;
/// How many of its own beats the server gives any other worker to show itself.
const PROBATION_BEATS: u32 = 8;

/// Other releases read this during a swap, so fields may be added but not changed.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Roll {
    serial: u32,
    missed_beats: BTreeMap<VmId, u32>,
    /// The VM that takes requests, and when it last did.
    server: Option<(Member, Instant)>,
    /// The server's beats while there was one worker. Envoy never adds workers later.
    beats_alone: u32,
    /// What every VM must store to, or a `keep` object could be missed.
    pub store_url: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    Serve,
    /// Earlier spans may have gone to another process.
    Begin,
    /// Spans went to another VM until this moment.
    TakeOver(Instant),
    TooManyWorkers(usize),
    Replaced,
}

impl Roll {
    /// It is on the roll only once it beats, which a VM that merely checks a configuration never does.
    pub fn new_member(&mut self) -> Member {
        self.serial += 1;
        Member { id: self.serial, rank: self.serial }
    }

    /// Says that a VM lives, and strikes off and returns those that are gone.
    pub fn beat(&mut self, id: VmId) -> Vec<VmId> {
        self.missed_beats.values_mut().for_each(|missed| *missed += 1);
        self.missed_beats.insert(id, 0);
        if self.is_server(id) && self.too_many_workers().is_none() {
            self.beats_alone = (self.beats_alone + 1).min(PROBATION_BEATS);
        }
        self.missed_beats.extract_if(.., |_, missed| *missed > MAX_MISSED_BEATS).map(|(id, _)| id).collect()
    }

    pub fn leave(&mut self, id: VmId) {
        self.missed_beats.insert(id, MAX_MISSED_BEATS);
    }

    /// Whether a VM may take a request. Only a higher rank ousts a live one, so two never take turns.
    pub fn ask(&mut self, member: Member, now: Instant) -> Turn {
        self.missed_beats.insert(member.id, 0);
        let turn = match (self.too_many_workers(), self.server) {
            (Some(workers), _) => return Turn::TooManyWorkers(workers),
            (_, Some((server, _))) if server.rank > member.rank && self.missed_beats.contains_key(&server.id) => {
                return Turn::Replaced;
            }
            (_, Some((server, _))) if server.id == member.id => Turn::Serve,
            (_, Some((_, served_at))) => Turn::TakeOver(served_at),
            (_, None) => Turn::Begin,
        };
        self.server = Some((member, now));
        turn
    }

    pub fn is_server(&self, id: VmId) -> bool {
        self.server.is_some_and(|(server, _)| server.id == id)
    }

    pub fn too_many_workers(&self) -> Option<usize> {
        let workers = self.missed_beats.len().saturating_sub(1);
        (workers > 1 && self.beats_alone < PROBATION_BEATS).then_some(workers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loads a module as Envoy does: a VM that checks it, the main thread's, then the workers'.
    fn load<const N: usize>(roll: &mut Roll) -> [Member; N] {
        roll.new_member();
        let members = [(); N].map(|()| roll.new_member());
        beat(roll, &members, 1);
        members
    }

    fn beat(roll: &mut Roll, members: &[Member], times: u32) -> Vec<VmId> {
        (0..times).flat_map(|_| members).flat_map(|member| roll.beat(member.id)).collect()
    }

    #[test]
    fn several_workers_are_refused_for_good() {
        let mut roll = Roll::default();
        let members = load::<3>(&mut roll);
        assert_eq!(roll.ask(members[1], 0), Turn::TooManyWorkers(2));
        beat(&mut roll, &members, 1000);
        assert_eq!(roll.ask(members[2], 0), Turn::TooManyWorkers(2));

        let mut roll = Roll::default();
        let members = load::<200>(&mut roll);
        beat(&mut roll, &members, 100);
        assert!(matches!(roll.ask(members[1], 0), Turn::TooManyWorkers(_)));
    }

    #[test]
    fn a_worker_that_starts_late_is_noticed() {
        let mut roll = Roll::default();
        let [main, first] = load(&mut roll);
        assert_eq!(roll.ask(first, 0), Turn::Begin);
        let second = roll.new_member();
        beat(&mut roll, &[second, main, first], 1000);
        assert_eq!([roll.ask(first, 0), roll.ask(second, 0)], [Turn::TooManyWorkers(2), Turn::TooManyWorkers(2)]);
    }

    #[test]
    fn a_new_module_takes_over_until_the_old_one_is_configured_again() {
        let mut roll = Roll::default();
        let [main, old] = load(&mut roll);
        assert_eq!(roll.ask(old, 1), Turn::Begin);
        beat(&mut roll, &[main, old], PROBATION_BEATS);
        let [_, new] = load(&mut roll);
        assert_eq!(
            [roll.ask(old, 2), roll.ask(new, 3), roll.ask(old, 4)],
            [Turn::Serve, Turn::TakeOver(2), Turn::Replaced]
        );

        let old = Member { rank: roll.new_member().rank, ..old };
        assert_eq!([roll.ask(old, 5), roll.ask(new, 6)], [Turn::TakeOver(3), Turn::Replaced]);
        roll.leave(old.id);
        assert_eq!(roll.beat(main.id), [old.id]);
        assert_eq!(roll.ask(new, 7), Turn::TakeOver(5));
    }

    #[test]
    fn a_vm_that_trapped_is_struck_off_once() {
        let mut roll = Roll::default();
        let [main, trapped] = load(&mut roll);
        assert!(beat(&mut roll, &[main], MAX_MISSED_BEATS).is_empty());
        assert_eq!(beat(&mut roll, &[main], MAX_MISSED_BEATS), [trapped.id]);
    }
}
