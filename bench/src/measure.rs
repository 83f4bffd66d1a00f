//! Times the component, in the command's own host, beside native code on the same input.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use prost::Message;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use runfold::plugin::Plugin;
use runfold::session::{Hashing, Session};
use runfold::store::Store;
use runfold_testkit::{EPOCH, Span, batch, recorded};
use sha2::{Digest, Sha256};

use crate::Figures;
use crate::loads::{self, AgentBatch, ORDINARY_SPANS};

/// Each figure is the median of this many rounds, after one to warm up.
const ROUNDS: usize = 9;

struct Bench {
    plugin: Plugin,
    rng: SmallRng,
    figures: Figures,
}

type Group = fn(&mut Bench) -> Result<()>;

/// Runs the groups named, or all of them.
pub fn all(plugin: &Path, only: &[&str]) -> Result<Figures> {
    let mut bench = Bench { plugin: Plugin::load(plugin)?, rng: SmallRng::seed_from_u64(1), figures: Figures::new() };
    let groups: [(&str, Group); 5] = [
        ("passthrough", Bench::passthrough),
        ("agent", Bench::agent),
        ("captures", Bench::captures),
        ("memory", Bench::memory),
        ("growth", Bench::growth),
    ];
    for (name, group) in groups.into_iter().filter(|(name, _)| only.is_empty() || only.contains(name)) {
        eprintln!("measuring {name}");
        group(&mut bench)?;
    }
    Ok(bench.figures)
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed().as_secs_f64())
}

fn decode_and_encode(request: &[u8]) -> Result<()> {
    black_box(ExportTraceServiceRequest::decode(request)?.encode_to_vec());
    Ok(())
}

/// The seconds that each side took over the same requests.
#[derive(Default)]
struct Times {
    plugin: f64,
    prost: f64,
    sha256: f64,
}

/// The sides take turns on each request, and each finds it as warm as if it had just been received.
fn side_by_side(session: &mut Session, batches: &[AgentBatch]) -> Result<Times> {
    let mut times = Times::default();
    for AgentBatch { request, payloads } in batches {
        let copy = request.clone();
        times.prost += seconds(|| decode_and_encode(&copy))?;
        let copy = payloads.clone();
        times.sha256 += seconds(|| {
            copy.iter().for_each(|payload| _ = black_box(Sha256::digest(payload)));
            Ok(())
        })?;
        let copy = request.clone();
        times.plugin += seconds(|| session.process(copy, EPOCH, &mut ()))?;
    }
    times.plugin += seconds(|| session.finish(EPOCH, &mut ()))?;
    Ok(times)
}

impl Bench {
    fn session(&self, hashing: Hashing) -> Result<Session> {
        Session::start(&self.plugin, Store::discarding(), 1, hashing)
    }

    fn medians<const N: usize>(
        &mut self,
        keys: [&str; N],
        mut round: impl FnMut(&mut Self) -> Result<[f64; N]>,
    ) -> Result<()> {
        let mut rounds = (0..=ROUNDS).map(|_| round(self)).collect::<Result<Vec<_>>>()?.split_off(1);
        for (column, key) in keys.into_iter().enumerate() {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            self.figures.insert(key.into(), rounds[ROUNDS / 2][column]);
        }
        Ok(())
    }

    fn passthrough(&mut self) -> Result<()> {
        const REQUESTS: u64 = 200;
        let mut session = self.session(Hashing::Host)?;
        self.medians(["passthrough_vs_prost", "passthrough_ns_per_span"], |bench| {
            let request = |_| AgentBatch { request: loads::ordinary(&mut bench.rng), payloads: Vec::new() };
            let times = side_by_side(&mut session, &(0..REQUESTS).map(request).collect::<Vec<_>>())?;
            Ok([times.prost / times.plugin, times.plugin * 1e9 / (REQUESTS * ORDINARY_SPANS) as f64])
        })
    }

    fn agent(&mut self) -> Result<()> {
        for (hashing, keys) in [
            (Hashing::Host, ["agent_vs_sha256", "agent_mb_per_second"]),
            (Hashing::Plugin, ["agent_plugin_hashing_vs_sha256", "agent_plugin_hashing_mb_per_second"]),
        ] {
            let mut session = self.session(hashing)?;
            self.medians(keys, |bench| {
                let batches: Vec<_> = (0..4).flat_map(|_| loads::long_runs(&mut bench.rng)).collect();
                let bytes: usize = batches.iter().flat_map(|batch| &batch.payloads).map(String::len).sum();
                let times = side_by_side(&mut session, &batches)?;
                Ok([times.sha256 / times.plugin, bytes as f64 / 1e6 / times.plugin])
            })?;
        }
        Ok(())
    }

    fn captures(&mut self) -> Result<()> {
        const COPIES: usize = 50;
        let captures: Vec<_> = recorded::all("captures").iter().map(recorded::Recorded::spans).collect();
        let span_count = COPIES * captures.iter().map(Vec::len).sum::<usize>();
        let mut session = self.session(Hashing::Host)?;
        self.medians(["captures_vs_prost", "captures_us_per_span"], |bench| {
            let fresh = |spans: &Vec<Span>| {
                let trace = bench.rng.random();
                AgentBatch::of(&spans.iter().map(|span| span.clone().in_trace(trace)).collect::<Vec<_>>())
            };
            let batches: Vec<_> = captures.iter().cycle().take(COPIES * captures.len()).map(fresh).collect();
            let times = side_by_side(&mut session, &batches)?;
            Ok([times.prost / times.plugin, times.plugin * 1e6 / span_count as f64])
        })
    }

    fn memory(&mut self) -> Result<()> {
        let mut session = self.session(Hashing::Host)?;
        for _ in 0..100_000 / 25 {
            let spans: Vec<_> = (0..25).flat_map(|_| loads::open_run(&mut self.rng)).collect();
            session.process(batch(&spans), EPOCH, &mut ())?;
        }
        let open = session.instance().counters()?.into_iter().find(|counter| counter.name == "open_runs");
        anyhow::ensure!(open.is_some_and(|open| open.value == 100_000), "the runs did not stay open");
        self.figures.insert("open_runs_100k_mib".into(), session.instance().memory_bytes() as f64 / f64::from(1 << 20));
        Ok(())
    }

    fn growth(&mut self) -> Result<()> {
        type Load = fn(&mut SmallRng, u64) -> Vec<Span>;
        let loads: [(&str, Load); 3] = [
            ("time_of_10x_runs", |rng, spans| (0..spans / 20).flat_map(|_| loads::open_run(rng)).collect()),
            ("time_of_10x_deep_run", |rng, spans| loads::huge_run(rng, spans, true)),
            ("time_of_10x_wide_run", |rng, spans| loads::huge_run(rng, spans, false)),
        ];
        for (key, load) in loads {
            let requests = |spans| load(&mut self.rng, spans).chunks(512).map(batch).collect::<Vec<_>>();
            let [small, large] = [5_000, 50_000].map(requests);
            self.medians([key], |bench| Ok([bench.time_to_fold(large.clone())? / bench.time_to_fold(small.clone())?]))?;
        }
        Ok(())
    }

    /// In a new instance whose price table is loaded, so that no fixed cost flatters the ratio.
    fn time_to_fold(&self, requests: Vec<Vec<u8>>) -> Result<f64> {
        let mut session = self.session(Hashing::Host)?;
        session.process(batch(&[Span::model(2)]), EPOCH, &mut ())?;
        seconds(|| {
            requests.into_iter().try_for_each(|request| session.process(request, EPOCH, &mut ()))?;
            session.finish(EPOCH, &mut ())
        })
    }
}
