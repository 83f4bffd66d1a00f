//! `runfold restore`

mod holder;
mod parts;
mod tally;
mod value;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use prost::bytes::Bytes;
use sha2::{Digest, Sha256};

use self::holder::{Holder, Moved};
use self::tally::Tally;
use crate::input::Inputs;
use crate::marks::{self, Reference};
use crate::options::{Format, FormatOption};
use crate::output::{self, OutputFile, TraceWriter};
use crate::replay::for_each_request;
use crate::store::{Location, Store};
use crate::wire::{self, number};

/// A request that passes this size ends with the part that it is at.
const REQUEST_BYTES: usize = 4 << 20;

const EXAMPLES: &str = "\
Examples:
  runfold restore folded.jsonl --store runfold-store --out original.jsonl
  runfold restore folded.jsonl --store s3://traces/agents --out - | runfold replay --rules new.yaml

Exit codes: 0 when every payload is back or was removed by retention, 1 when others are missing from the store,
2 for bad input, which includes an object that does not match its hash.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Spans that runfold has processed: files or folders; - for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// The store that holds the payloads now. Nothing outside it is read, wherever a reference points
    #[arg(long, value_name = "DIR|URL")]
    store: PathBuf,

    /// Write the original spans: OTLP JSON Lines, or protobuf for .binpb; - for standard output
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    format: FormatOption,

    /// Accepted for scripts that pass it to every command. Restoring runs no plugin
    #[arg(long, value_name = "FILE.wasm", hide = true)]
    plugin: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let inputs = Inputs::open(&args.files)?;
    let store = Store::open(&Location::parse(&args.store)?)?;
    let mut writer = TraceWriter::open(&args.out, |path| OutputFile::create(path, inputs.files()))?;
    let mut tally = Tally::default();
    for_each_request(inputs, |request| {
        let mut restored = Vec::new();
        for resource in wire::all(&request, number::RESOURCE_SPANS) {
            parts::for_each(resource?, |part| {
                if let Some(part) = restore_resource(part, &store, &mut tally)? {
                    wire::put(&mut restored, number::RESOURCE_SPANS, &part);
                }
                if restored.len() < REQUEST_BYTES { Ok(()) } else { writer.write(&std::mem::take(&mut restored)) }
            })?;
        }
        if restored.is_empty() { Ok(()) } else { writer.write(&restored) }
    })?;
    writer.into_inner().finish()?;

    let report = tally.into_report();
    output::print_beside(Some(&args.out), |out| match args.format.format {
        Format::Table => report.write_text(out),
        Format::Json => output::write_json(out, &report),
    })?;
    Ok(ExitCode::from(u8::from(!report.missing.is_empty())))
}

/// `None` when it held nothing but summaries.
fn restore_resource(resource: &[u8], store: &Store, tally: &mut Tally) -> Result<Option<Vec<u8>>> {
    let objects = Objects::fetch(&references(resource)?, store)?;
    wire::edit_all(resource, number::SCOPE_SPANS, |scope| {
        wire::edit_all(scope, number::SPANS, |span| restore_span(span, &objects, tally))
    })
}

fn references(resource: &[u8]) -> Result<Vec<Reference<'_>>> {
    let mut references = Vec::new();
    for scope in wire::all(resource, number::SCOPE_SPANS) {
        for span in wire::all(scope?, number::SPANS) {
            for holder in Holder::span_and_events(span?)? {
                references.extend(holder.moved.iter().map(|moved| moved.reference));
            }
        }
    }
    Ok(references)
}

fn restore_span(span: &[u8], objects: &Objects, tally: &mut Tally) -> Result<Option<Vec<u8>>> {
    let holder = Holder::span(span)?;
    let trace_id = hex::encode(wire::one(span, number::TRACE_ID)?);
    let span_id = hex::encode(wire::one(span, number::SPAN_ID)?);
    tally.add_span(&trace_id, &holder.attributes);
    if marks::kind(&holder.attributes) == Some("summary") {
        return Ok(None);
    }
    let mut restore = |holder: &Holder| {
        tally.add_foreign(holder.foreign);
        holder.restore(|moved| {
            let body = objects.checked(moved)?;
            tally.add_payload(&trace_id, &span_id, moved.key, body.as_deref());
            Ok(body)
        })
    };
    restore(&holder)
        .and_then(|span| wire::edit_all(&span, number::EVENTS, |event| restore(&Holder::event(event)?).map(Some)))
        .with_context(|| format!("span {span_id}"))
}

/// The objects that some references name, by key without a partition, each with its SHA-256.
struct Objects(HashMap<String, (Bytes, String)>);

impl Objects {
    /// A reference's base may be any URL, so a folder in it that looks like a partition's is only the first guess.
    fn fetch(references: &[Reference], store: &Store) -> Result<Self> {
        let mut objects = Self(HashMap::new());
        let in_partitions =
            references.iter().filter_map(|it| Some((format!("{}/{}", it.partition()?, it.key), it.key)));
        objects.read(in_partitions.collect(), store)?;
        let rest = references.iter().filter(|reference| !objects.0.contains_key(reference.key));
        objects.read(rest.map(|reference| (reference.key.to_owned(), reference.key)).collect(), store)?;
        Ok(objects)
    }

    fn read(&mut self, wanted: BTreeSet<(String, &str)>, store: &Store) -> Result<()> {
        let bodies = store.read(&wanted.iter().map(|(whole_key, _)| whole_key.as_str()).collect::<Vec<_>>())?;
        for ((_, key), body) in wanted.into_iter().zip(bodies) {
            self.0.extend(body.map(|body| (key.to_owned(), (body.clone(), hex::encode(Sha256::digest(body))))));
        }
        Ok(())
    }

    fn checked(&self, moved: &Moved) -> Result<Option<Bytes>> {
        let Some((body, digest)) = self.0.get(moved.reference.key) else { return Ok(None) };
        ensure!(
            digest == moved.reference.digest,
            "the object {} does not match its hash; remove it to restore the rest",
            moved.reference.key
        );
        ensure!(
            moved.hash.is_none_or(|hash| hash.strip_prefix("sha256:") == Some(digest)),
            "the hash on the span is not that of the object {}",
            moved.reference.key
        );
        Ok(Some(body.clone()))
    }
}
