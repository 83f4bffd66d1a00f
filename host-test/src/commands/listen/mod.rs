//! `runfold listen`

mod receiver;
mod recording;
mod reload;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use tokio::sync::oneshot;

use self::reload::WatchedRules;
use crate::cli::{note, print_error, warn};
use crate::options::{Format, FormatOption, PluginOptions, RulesOption};
use crate::output::TraceWriter;
use crate::plugin::{Plugin, Trap};
use crate::record::Record;
use crate::session::{Hashing, Refusal, Session, Sink};
use crate::store::{Location, Store};
use crate::{interrupt, table, text, wire};

const TICK: Duration = Duration::from_millis(250);

const EXAMPLES: &str = "\
Examples:
  runfold listen
  runfold listen --rules rules.yaml --record fixture.jsonl

Then run your agent with OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318.
A run is shown when its root span has settled (`runs.settle`, 10s by default), or at Ctrl-C.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    rules: RulesOption,

    /// Add each request, as it came, to this file: OTLP JSON Lines, or protobuf for .binpb
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Keep payloads and run records in this folder or bucket; without it they are discarded
    #[arg(long, value_name = "DIR|URL")]
    store: Option<PathBuf>,

    /// The port for OTLP over HTTP; 0 takes any that is free
    #[arg(long, value_name = "PORT", default_value_t = 4318)]
    http_port: u16,

    /// The port for OTLP over gRPC; 0 takes any that is free
    #[arg(long, value_name = "PORT", default_value_t = 4317)]
    grpc_port: u16,

    #[command(flatten)]
    format: FormatOption,

    #[command(flatten)]
    plugin: PluginOptions,
}

enum Event {
    /// An OTLP request in protobuf, and the way to answer it.
    Request(Vec<u8>, oneshot::Sender<Result<(), Refusal>>),
    Stop,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let rules = WatchedRules::load(args.rules)?;
    let plugin = args.plugin.load()?;
    let store = match &args.store {
        Some(location) => Store::create(&Location::parse(location)?)?,
        None => Store::discarding(),
    };
    let mut session = Session::start(&plugin, store, random_seed(), Hashing::Host)?;
    session.configure(rules.in_force())?;

    let (events, queue) = mpsc::channel();
    let http = receiver::serve(args.http_port, events.clone()).context("--http-port")?;
    let grpc = receiver::serve(args.grpc_port, events.clone()).context("--grpc-port")?;
    let read: Vec<_> = rules.files().iter().chain(&args.plugin.plugin).cloned().collect();
    let open = |path| TraceWriter::open(path, |path| recording::open(path, &read));
    let recording = args.record.as_deref().map(open).transpose()?;
    interrupt::on_signal(move || drop(events.send(Event::Stop)))?;
    note(format_args!("Listening for OTLP on http://{http} (HTTP) and {grpc} (gRPC). Ctrl-C stops."));

    let screen = Screen { format: args.format.format, records: 0 };
    Listener { plugin, session, rules, recording, screen, spans: 0, store_failures: 0 }.serve(queue)?;
    Ok(ExitCode::SUCCESS)
}

struct Listener {
    plugin: Plugin,
    session: Session,
    rules: WatchedRules,
    recording: Option<TraceWriter<File>>,
    screen: Screen,
    spans: u64,
    store_failures: u64,
}

impl Listener {
    fn serve(mut self, queue: mpsc::Receiver<Event>) -> Result<()> {
        let mut next_tick = Instant::now() + TICK;
        loop {
            match queue.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
                Ok(Event::Request(request, reply)) => drop(reply.send(self.take(request)?)),
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= next_tick {
                self.tick()?;
                next_tick = Instant::now() + TICK;
            }
        }
        // From here senders are told to retry, and a second Ctrl-C ends the process.
        drop(queue);
        interrupt::exit_on_signal();
        self.session.finish(now(), &mut self.screen)?;
        self.warn_of_store_failures();
        note(format_args!("Stopped after {}.", text::count(self.spans, "span")));
        Ok(())
    }

    /// The outer error ends the command. The inner one is the sender's answer.
    fn take(&mut self, request: Vec<u8>) -> Result<Result<(), Refusal>> {
        if let Err(error) = self.session.process(request.clone(), now(), &mut self.screen) {
            return Ok(Err(match error.downcast::<Refusal>() {
                Ok(refusal) => refusal,
                Err(error) => {
                    self.recover(error)?;
                    Refusal { retryable: true, message: "the plugin was restarted".to_owned() }
                }
            }));
        }
        let spans = wire::count_spans(&request)?;
        self.spans += spans;
        if let Some(recording) = self.recording.as_mut().filter(|_| spans > 0) {
            recording.write(&request).context("cannot record")?;
        }
        Ok(Ok(()))
    }

    fn tick(&mut self) -> Result<()> {
        match self.rules.reload_if_saved(&mut self.session) {
            Ok(None) => {}
            Ok(Some(rules)) => note(format_args!("Reloaded the rules: version {}.", text::safe(&rules.version))),
            Err(error) if error.is::<Trap>() => self.recover(error)?,
            Err(error) => {
                print_error(&error);
                note("The earlier rules stay in force.");
            }
        }
        self.warn_of_store_failures();
        self.session.tick(now(), &mut self.screen).or_else(|error| self.recover(error))
    }

    /// Goes on after a trap, and passes any other error up.
    fn recover(&mut self, error: anyhow::Error) -> Result<()> {
        warn(format_args!("{}. It starts again, without its open runs", error.downcast::<Trap>()?));
        self.session.restart(&self.plugin, random_seed(), now(), &mut self.screen)?;
        self.session.configure(self.rules.in_force()).map(drop)
    }

    fn warn_of_store_failures(&mut self) {
        let failures = self.session.store().failures();
        if let Some(cause) = failures.latest.as_ref().filter(|_| failures.count > self.store_failures) {
            warn(format_args!("the store failed: {cause}"));
            self.store_failures = failures.count;
        }
    }
}

struct Screen {
    format: Format,
    records: u64,
}

impl Sink for Screen {
    fn record(&mut self, json: &str) -> Result<()> {
        let mut out = io::stdout().lock();
        self.records += 1;
        if self.format == Format::Json {
            return Ok(writeln!(out, "{}", text::safe_json(json))?);
        }
        if self.records == 1 {
            writeln!(out, "{}", table::line(None))?;
        }
        let record = Record::parse(json)?;
        let revised = if record.run.revision > 0 { "  (revised)" } else { "" };
        Ok(writeln!(out, "{}{revised}", table::line(Some(&record)))?)
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}
