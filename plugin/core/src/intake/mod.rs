//! Reads a batch into facts. It changes no state, so a malformed batch leaves no trace.

mod labels;
mod sieve;

use serde::{Deserialize, Serialize};

pub use labels::{Label, Labels};
pub use sieve::Sieve;

use crate::api::Error;
use crate::facts::{Facts, Role};
use crate::output::is_processed;
use crate::pattern::Pattern;
use crate::rules::Policy;
use crate::wire::{self, Header, Malformed, Place, Span};

/// Bounds the memory that one batch can claim, in units of about one attribute. Real batches of
/// 64 MiB come to less than two thirds of it.
const MAX_PARTS: usize = 8_000_000;

pub struct Arrival<'a> {
    pub place: Place<'a>,
    pub header: Header<'a>,
    pub rootness: Rootness,
    /// `None` for the bulk of ordinary traffic, of which only the header matters.
    pub reading: Option<Box<Reading<'a>>>,
}

pub struct Reading<'a> {
    pub span: Span<'a>,
    pub facts: Facts,
}

/// Why a span is a root. A later variant has the better claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rootness {
    #[default]
    No,
    Parentless,
    ByRule,
}

impl Arrival<'_> {
    pub fn role(&self) -> &Role {
        self.reading.as_ref().map_or(&Role::Ordinary, |reading| &reading.facts.role)
    }

    pub fn is_root(&self) -> bool {
        self.rootness != Rootness::No
    }
}

/// Every span of the batch but those that runfold has already processed.
pub fn read<'a>(batch: &'a [u8], policy: &Policy) -> Result<Vec<Arrival<'a>>, Error> {
    let mut parts = 0;
    let mut arrivals = Vec::with_capacity((batch.len() / 256).min(1024));
    let sieve = &policy.sieve;
    let scanned = wire::scan(batch, |place| {
        let mut marked = false;
        let header = Header::parse(place.span, |key| marked = marked || sieve.marks_key(key))?;
        let rootness = if Pattern::any_matches(&policy.rules.runs.root, header.name) {
            Rootness::ByRule
        } else if header.is_parentless() {
            Rootness::Parentless
        } else {
            Rootness::No
        };
        let may_fail_a_run = header.may_have_failed && (rootness != Rootness::No || header.has_remote_parent());
        let is_read = marked || may_fail_a_run || sieve.marks_name(header.name);
        parts += if is_read || rootness != Rootness::No { parts_of(place, &header, rootness) } else { 1 };
        if parts > MAX_PARTS {
            return Err(Malformed);
        }
        let mut reading = None;
        if is_read {
            reading = read_closely(place, header, policy)?;
            if reading.is_none() {
                return Ok(());
            }
        }
        arrivals.push(Arrival { place, header, rootness, reading });
        Ok(())
    });
    if parts > MAX_PARTS {
        return Err(Error::permanent("the batch has too many spans and attributes; send smaller batches"));
    }
    scanned?;
    Ok(arrivals)
}

/// What a span that may be read closely, or leave alone with a copy of its resource, costs.
fn parts_of(place: Place<'_>, header: &Header<'_>, rootness: Rootness) -> usize {
    let copied = if rootness == Rootness::No { 0 } else { place.resource.len() + place.scope.len() };
    6 + header.attribute_count as usize + header.event_parts as usize + copied / 128
}

/// `None` for a span that is already processed.
#[inline(never)]
fn read_closely<'a>(
    place: Place<'a>,
    header: Header<'a>,
    policy: &Policy,
) -> Result<Option<Box<Reading<'a>>>, Malformed> {
    let span = Span::with_header(place, header)?;
    Ok((!is_processed(&span.attributes)).then(|| Box::new(Reading { facts: policy.dialects.read(&span), span })))
}

/// Reads each span's labels. It remembers the last resource's, since its spans come together.
pub struct LabelReader<'a> {
    sieve: &'a Sieve,
    resource: &'a [u8],
    of_resource: Labels,
}

impl<'a> LabelReader<'a> {
    pub fn new(sieve: &'a Sieve) -> Self {
        Self { sieve, resource: &[], of_resource: Labels::default() }
    }

    pub fn read(&mut self, arrival: &Arrival<'a>) -> Labels {
        let mut labels = match &arrival.reading {
            Some(reading) => Labels::of_span(&reading.span, &reading.facts, arrival.rootness, self.sieve),
            None => Labels::default(),
        };
        if arrival.is_root() || *arrival.role() != Role::Ordinary {
            let resource = arrival.place.resource;
            if !std::ptr::eq(resource, self.resource) {
                self.resource = resource;
                self.of_resource = Labels::of_resource(&wire::resource_attributes(resource), self.sieve);
            }
            labels.merge(&self.of_resource, arrival.header.start);
        }
        labels
    }
}
