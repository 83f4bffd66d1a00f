//! What the filter has accepted and not yet passed on: waiting roots, summaries, and the objects
//! that a replaced VM still owed.
//!
//! Each parcel is copied to a slot of Envoy's shared data, which outlives the VM. Shared keys can
//! be emptied but not deleted, so slots are used again.

use std::collections::{BTreeMap, HashMap};

use runfold_core::Instant;
use serde::{Deserialize, Serialize};

use crate::roll::VmId;

const SECOND: u64 = 1_000_000_000;
const LONGEST_WAIT: u64 = 30 * SECOND;
/// Well under the 4 MiB that gRPC servers take.
const LOAD_BYTES: usize = 1 << 20;
const LOAD_PARCELS: usize = 512;
/// About ten minutes of tries, in which to mend a wrong path or key.
const MAX_REFUSALS: u32 = 24;

/// Envoy's shared data. A key that was never set is empty.
pub trait Shared {
    fn get(&self, key: &str) -> Vec<u8>;
    fn set(&self, key: &str, value: &[u8]);
}

/// Other releases read this during a swap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Address {
    Upstream { partition: String },
    Store { key: String },
}

struct Parcel {
    address: Address,
    body: Vec<u8>,
    slot: u32,
    /// A root that has not been given its totals.
    is_bare: bool,
    failures: u32,
    refusals: u32,
}

/// Parcels for one address, which go in one call.
pub struct Load(Vec<Parcel>);

impl Load {
    pub fn address(&self) -> &Address {
        &self.0[0].address
    }

    /// Protobuf batches, end to end, are one batch.
    pub fn body(&self) -> Vec<u8> {
        self.0.iter().map(|parcel| parcel.body.as_slice()).collect::<Vec<_>>().concat()
    }
}

pub struct Outbox<S> {
    shared: S,
    owner: VmId,
    slots: u32,
    free_slots: Vec<u32>,
    waiting_roots: HashMap<u64, Parcel>,
    /// By when it is due, and in order of queueing.
    queue: BTreeMap<(Instant, u64), Parcel>,
    serial: u64,
    bytes: usize,
}

impl<S: Shared> Outbox<S> {
    pub fn new(shared: S, owner: VmId) -> Self {
        let (waiting_roots, queue) = Default::default();
        Self { shared, owner, slots: 0, free_slots: Vec::new(), waiting_roots, queue, serial: 0, bytes: 0 }
    }

    /// Of all parcels: waiting, queued or on their way.
    pub fn count(&self) -> usize {
        self.slots as usize - self.free_slots.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn hold_root(&mut self, id: u64, partition: &str, batch: Vec<u8>) {
        let parcel = self.pack(Address::Upstream { partition: partition.into() }, batch, true);
        self.waiting_roots.insert(id, parcel);
    }

    /// Queues a waiting root as `stamp` makes it, or else as it is. Says whether it had to do that.
    pub fn release_root(&mut self, id: u64, stamp: impl FnOnce(&[u8]) -> Option<Vec<u8>>) -> bool {
        let Some(mut root) = self.waiting_roots.remove(&id) else { return false };
        if let Some(stamped) = stamp(&root.body) {
            self.bytes = self.bytes - root.body.len() + stamped.len();
            (root.body, root.is_bare) = (stamped, false);
            self.save(&root);
        }
        let is_bare = std::mem::take(&mut root.is_bare);
        self.enqueue(root, 0);
        is_bare
    }

    pub fn post(&mut self, address: Address, body: Vec<u8>) {
        let parcel = self.pack(address, body, false);
        self.enqueue(parcel, 0);
    }

    /// Takes over the parcels of a VM that is gone. Returns how many are roots without totals.
    pub fn adopt(&mut self, from: VmId) -> u64 {
        let slots = self.shared.get(&count_key(from)).try_into().map_or(0, u32::from_le_bytes);
        let mut bare_roots = 0;
        for key in (0..slots).map(|slot| slot_key(from, slot)) {
            let saved = self.shared.get(&key);
            let mut parts = saved.splitn(2, |&byte| byte == b'\n');
            let label = parts.next().and_then(|label| serde_json::from_slice::<(Address, bool)>(label).ok());
            if let (Some((address, is_bare)), Some(body)) = (label, parts.next()) {
                bare_roots += u64::from(is_bare);
                self.post(address, body.into());
                self.shared.set(&key, &[]);
            }
        }
        bare_roots
    }

    /// The first parcel that is due, with others for its address. One that was refused goes alone,
    /// so that it takes no other down with it.
    pub fn next_load(&mut self, now: Instant) -> Option<Load> {
        let first = self.queue.first_entry().filter(|entry| entry.key().0 <= now)?.remove();
        let mut bytes = first.body.len();
        let joins = |(_, parcel): &(_, &Parcel)| parcel.address == first.address && parcel.refusals == 0;
        let can_share = first.refusals == 0 && matches!(first.address, Address::Upstream { .. });
        let due = self.queue.range(..=(now, u64::MAX)).take(if can_share { LOAD_PARCELS - 1 } else { 0 });
        let others: Vec<_> = (due.filter(joins))
            .map_while(|(&key, parcel)| {
                bytes += parcel.body.len();
                (bytes <= LOAD_BYTES).then_some(key)
            })
            .collect();
        Some(Load([first].into_iter().chain(others.iter().filter_map(|key| self.queue.remove(key))).collect()))
    }

    pub fn delivered(&mut self, load: Load) {
        load.0.into_iter().for_each(|parcel| self.discard(&parcel));
    }

    /// The load is tried again later, however often this happens.
    pub fn failed(&mut self, load: Load, now: Instant) {
        for mut parcel in load.0 {
            let wait = (SECOND << parcel.failures.min(8)).min(LONGEST_WAIT);
            parcel.failures = parcel.failures.saturating_add(1);
            self.enqueue(parcel, now + wait);
        }
    }

    /// Like [`failed`](Self::failed), but not without end. Returns how many parcels it gave up on.
    pub fn refused(&mut self, mut load: Load, now: Instant) -> u64 {
        load.0.iter_mut().for_each(|parcel| parcel.refusals += 1);
        let hopeless = load.0.extract_if(.., |parcel| parcel.refusals >= MAX_REFUSALS);
        let dropped = hopeless.map(|parcel| self.discard(&parcel)).count();
        self.failed(load, now);
        dropped as u64
    }

    fn pack(&mut self, address: Address, body: Vec<u8>, is_bare: bool) -> Parcel {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            self.shared.set(&count_key(self.owner), &self.slots.to_le_bytes());
            self.slots - 1
        });
        self.bytes += body.len();
        let parcel = Parcel { address, body, slot, is_bare, failures: 0, refusals: 0 };
        self.save(&parcel);
        parcel
    }

    fn save(&self, parcel: &Parcel) {
        let label = serde_json::json!([parcel.address, parcel.is_bare]).to_string();
        self.shared.set(&slot_key(self.owner, parcel.slot), &[label.as_bytes(), b"\n", &parcel.body].concat());
    }

    fn enqueue(&mut self, parcel: Parcel, due: Instant) {
        self.serial += 1;
        self.queue.insert((due, self.serial), parcel);
    }

    fn discard(&mut self, parcel: &Parcel) {
        self.shared.set(&slot_key(self.owner, parcel.slot), &[]);
        self.free_slots.push(parcel.slot);
        self.bytes -= parcel.body.len();
    }
}

fn count_key(owner: VmId) -> String {
    format!("runfold.outbox.{owner}")
}

fn slot_key(owner: VmId, slot: u32) -> String {
    format!("runfold.outbox.{owner}.{slot}")
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    type Memory = RefCell<HashMap<String, Vec<u8>>>;

    impl Shared for &Memory {
        fn get(&self, key: &str) -> Vec<u8> {
            self.borrow().get(key).cloned().unwrap_or_default()
        }

        fn set(&self, key: &str, value: &[u8]) {
            self.borrow_mut().insert(key.into(), value.into());
        }
    }

    fn tenant(partition: &str) -> Address {
        Address::Upstream { partition: partition.into() }
    }

    fn deliver_all(outbox: &mut Outbox<&Memory>, now: Instant) -> Vec<String> {
        let mut bodies = Vec::new();
        while let Some(load) = outbox.next_load(now) {
            bodies.push(String::from_utf8(load.body()).unwrap());
            outbox.delivered(load);
        }
        bodies
    }

    #[test]
    fn parcels_go_together_by_tenant_and_their_slots_are_used_again() {
        let memory = Memory::default();
        let mut outbox = Outbox::new(&memory, 1);
        for _ in 0..10 {
            outbox.hold_root(7, "a", "root".into());
            outbox.post(tenant("a"), "1".into());
            outbox.post(tenant("b"), "2".into());
            assert!(!outbox.release_root(7, |root| Some([root, b"+totals"].concat())));
            assert_eq!(deliver_all(&mut outbox, 0), ["1root+totals", "2"]);
        }
        assert_eq!((outbox.count(), outbox.bytes(), memory.borrow().len()), (0, 0, 4));
    }

    #[test]
    fn another_vm_delivers_what_one_left_behind() {
        let memory = Memory::default();
        let mut gone = Outbox::new(&memory, 1);
        gone.post(tenant("a"), "delivered".into());
        deliver_all(&mut gone, 0);
        gone.hold_root(1, "a", "bare\nroot".into());
        gone.hold_root(2, "b", "root".into());
        gone.release_root(2, |_| Some("stamped".into()));
        let _on_its_way = gone.next_load(0);

        let mut heir = Outbox::new(&memory, 2);
        assert_eq!([heir.adopt(1), heir.adopt(1)], [1, 0]);
        assert_eq!(deliver_all(&mut heir, 0), ["bare\nroot", "stamped"]);
    }

    #[test]
    fn an_outage_drops_nothing_and_a_refusal_only_its_own_parcel() {
        let memory = Memory::default();
        let mut outbox = Outbox::new(&memory, 1);
        ["bad", "good"].into_iter().for_each(|body| outbox.post(tenant("a"), body.into()));
        let mut times = (0..).map(|step| step * LONGEST_WAIT);
        for now in times.by_ref().take(1000) {
            let load = outbox.next_load(now).unwrap();
            outbox.failed(load, now);
            assert!(outbox.next_load(now).is_none());
        }

        let (mut delivered, mut dropped) = (Vec::new(), 0);
        for now in times.take(100) {
            match outbox.next_load(now) {
                Some(load) if load.body().starts_with(b"bad") => dropped += outbox.refused(load, now),
                Some(load) => {
                    delivered.push(load.body());
                    outbox.delivered(load);
                }
                None => {}
            }
        }
        assert_eq!((delivered, dropped, outbox.count()), (vec![b"good".to_vec()], 1, 0));
    }
}
