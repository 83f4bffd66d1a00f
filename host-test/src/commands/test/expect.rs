//! What a test expects, and where that differs from what happened.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::check::{self, Check, Values};
use super::file::{fault, key_fault};
use super::observe::{Observed, Sighting};
use crate::record::{Reason, Record};
use crate::rules_file::Document;

/// Run values whose order means nothing.
const SETS: [&str; 2] = ["anomalies", "models"];
const SECTIONS: [&str; 5] = ["runs", "spans", "absent", "counters", "refused"];

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map of run values, such as `outcome: completed`")]
pub struct WrittenExpect {
    runs: Option<WrittenRuns>,
    spans: Vec<WrittenSpan>,
    absent: Vec<String>,
    counters: Map<String, Value>,
    refused: Option<bool>,
    #[serde(flatten)]
    values: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the number of runs, or a list with the values of each")]
enum WrittenRuns {
    Count(usize),
    Each(Vec<Map<String, Value>>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with the span's `name` and its `attributes`")]
struct WrittenSpan {
    name: String,
    count: Option<usize>,
    #[serde(default)]
    attributes: Map<String, Value>,
}

type Checks = Vec<(String, Check)>;

#[derive(Default)]
pub struct Expect {
    of_every_run: Checks,
    run_count: Option<usize>,
    /// In order of start.
    of_each_run: Vec<Checks>,
    spans: Vec<ExpectedSpans>,
    pub absent: Vec<String>,
    counters: Checks,
    refused: Option<bool>,
}

struct ExpectedSpans {
    name: String,
    count: Option<usize>,
    attributes: Checks,
}

#[derive(Serialize)]
pub struct Mismatch {
    /// The run or the span that has the value, where that needs saying.
    pub of: Option<String>,
    pub key: String,
    pub expected: Check,
    pub actual: Value,
    /// The rule behind the actual value, or a hint.
    pub because: Option<String>,
}

impl Expect {
    pub fn new(written: WrittenExpect, test: &Document) -> Result<Self> {
        let known = run_values(&Record::default());
        let of_runs = Reader { test, known: Some(&known) };
        let of_others = Reader { test, known: None };
        let mut expect = Self {
            of_every_run: of_runs.read(&written.values, &["expect"])?,
            counters: of_others.read(&written.counters, &["expect", "counters"])?,
            absent: written.absent,
            refused: written.refused,
            ..Self::default()
        };
        match written.runs {
            None => {}
            Some(WrittenRuns::Count(count)) => expect.run_count = Some(count),
            Some(WrittenRuns::Each(runs)) => {
                expect.run_count = Some(runs.len());
                for (index, run) in runs.iter().enumerate() {
                    expect.of_each_run.push(of_runs.read(run, &["expect", "runs", &index.to_string()])?);
                }
            }
        }
        for (index, WrittenSpan { name, count, attributes }) in written.spans.into_iter().enumerate() {
            let attributes = of_others.read(&attributes, &["expect", "spans", &index.to_string(), "attributes"])?;
            expect.spans.push(ExpectedSpans { name, count, attributes });
        }
        Ok(expect)
    }

    pub fn is_empty(&self) -> bool {
        let Self { of_every_run, run_count, of_each_run: _, spans, absent, counters, refused } = self;
        let no_lists = of_every_run.is_empty() && spans.is_empty() && absent.is_empty() && counters.is_empty();
        no_lists && run_count.is_none() && refused.is_none()
    }

    pub fn span_names(&self) -> impl Iterator<Item = &str> {
        self.spans.iter().map(|spans| &*spans.name)
    }

    pub fn mismatches(&self, observed: &Observed) -> Vec<Mismatch> {
        let mut found = Vec::new();
        found.extend(compare("refused", &Check::Equals(self.refused.unwrap_or(false).into()), observed.refused.into()));
        found.extend(self.of_runs(&observed.records));
        for ExpectedSpans { name, count, attributes } in &self.spans {
            let spans = &observed.spans[name];
            let counted = compare("count", &count_check(*count), spans.len().into());
            // The first span that differs stands for the rest.
            let differing = spans.iter().map(|span| compare_all(attributes, span)).find(|it| !it.is_empty());
            let of_spans = counted.into_iter().chain(differing.unwrap_or_default());
            found.extend(of_spans.map(|mismatch| Mismatch { of: Some(format!("span {name}")), ..mismatch }));
        }
        found.extend(observed.texts.iter().filter_map(leak));
        // These two have a label only once they have counted it.
        let labelled =
            self.counters.iter().filter(|(key, _)| key.starts_with("anomalies.") || key.starts_with("limits_hit."));
        let mut counters: Values = labelled.map(|(key, _)| (key.clone(), 0.into())).collect();
        counters.extend(observed.counters.clone());
        let of_counters = compare_all(&self.counters, &counters).into_iter();
        found.extend(of_counters.map(|mismatch| Mismatch { of: Some("counter".to_owned()), ..mismatch }));
        found
    }

    fn of_runs(&self, records: &[Record]) -> Vec<Mismatch> {
        let mut found = Vec::new();
        if self.run_count.is_some() || !self.of_every_run.is_empty() {
            let because = records.is_empty().then(|| NO_RUNS.to_owned());
            let counted = compare("runs", &count_check(self.run_count), records.len().into());
            found.extend(counted.map(|mismatch| Mismatch { because, ..mismatch }));
        }
        for (index, record) in records.iter().enumerate() {
            let values = run_values(record);
            let lists = [&self.of_every_run].into_iter().chain(self.of_each_run.get(index));
            found.extend(lists.flat_map(|checks| compare_all(checks, &values)).map(|mismatch| Mismatch {
                of: (records.len() > 1).then(|| format!("run {:.12}", record.trace_id)),
                because: explain(&mismatch.key, record),
                ..mismatch
            }));
        }
        found
    }
}

const NO_RUNS: &str = "no span was an agent's, or runfold had processed them already; see `dialects` in the rules";

/// Turns written values into checks.
struct Reader<'a> {
    test: &'a Document,
    /// The keys that may be used, where there is a fixed set.
    known: Option<&'a Values>,
}

impl Reader<'_> {
    fn read(&self, written: &Map<String, Value>, path: &[&str]) -> Result<Checks> {
        let mut checks = Checks::new();
        for (key, value) in written {
            self.add(key, value, &[path, &[key]].concat(), &mut checks)?;
        }
        Ok(checks)
    }

    fn add(&self, key: &str, value: &Value, path: &[&str], checks: &mut Checks) -> Result<()> {
        // Attributes spell a run's values one way, and conditions another.
        let key = self.known.and(key.strip_prefix("agent.run.").or(key.strip_prefix("run."))).unwrap_or(key);
        let Value::Object(members) = value else {
            self.require_known(key, path)?;
            checks.push((key.to_owned(), Check::Equals(value.clone())));
            return Ok(());
        };
        for (member, value) in members {
            let inner_path = [path, &[member]].concat();
            match Check::of_operator(member, value) {
                None => self.add(&format!("{key}.{member}"), value, &inner_path, checks)?,
                Some(Err(takes)) => {
                    return Err(fault(self.test, &inner_path, "a bad value", format!("`{member}` takes {takes}")));
                }
                Some(Ok(check)) => {
                    self.require_known(key, path)?;
                    checks.push((key.to_owned(), check));
                }
            }
        }
        Ok(())
    }

    fn require_known(&self, key: &str, path: &[&str]) -> Result<()> {
        let Some(known) = self.known else { return Ok(()) };
        if known.contains_key(key) || key.starts_with("why.anomalies.") || key.starts_with("anomaly.") {
            return Ok(());
        }
        let help = if key.rsplit_once('.').is_some_and(|(value, _)| known.contains_key(value)) {
            format!("the ways to compare a value are {}", Check::OPERATORS.join(", "))
        } else {
            let names = || known.keys().map(String::as_str).chain(SECTIONS);
            let likeness = |name: &str| strsim::jaro_winkler(key, name);
            match names().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.8) {
                Some(name) => format!("did you mean `{name}`?"),
                None => format!("there are {}", names().collect::<Vec<_>>().join(", ")),
            }
        };
        Err(key_fault(self.test, path, format!("a run has no value `{key}`"), help))
    }
}

/// The `agent.run.*` values, and the parts of the record that a test may want.
fn run_values(record: &Record) -> Values {
    let why = &record.why;
    let anomalies: Map<_, _> = why.anomalies.iter().map(|(name, why)| (name.clone(), json!(why.rule))).collect();
    let others = json!({
        "trace_id": record.trace_id,
        "totals_on": record.totals_on,
        "payloads": { "count": record.payloads.count, "bytes": record.payloads.bytes },
        "why": { "outcome": why.outcome.rule, "retention": why.retention.rule, "anomalies": anomalies },
    });
    let mut values = Values::new();
    for part in [json!(record.run), others] {
        if let Value::Object(members) = part {
            check::flatten("", members, &mut values);
        }
    }
    values.remove("why.anomalies");
    values.extend(record.run.anomalies.iter().map(|name| (format!("anomaly.{name}"), true.into())));
    values
}

fn explain(key: &str, record: &Record) -> Option<String> {
    let why = &record.why;
    let reason = |reason: &Reason| format!("{}: {}", reason.rule, reason.detail);
    match key {
        "outcome" => Some(reason(&why.outcome)),
        "payloads_kept" => Some(reason(&why.retention)),
        "cost_usd" | "cost_complete" => why.cost.as_ref().map(reason),
        "anomalies" if !why.anomalies.is_empty() => {
            let each = why.anomalies.iter().map(|(name, why)| format!("{name} by {}", reason(why)));
            Some(each.collect::<Vec<_>>().join("; "))
        }
        _ => None,
    }
}

/// Text that never went in proves nothing by not coming out.
fn leak(Sighting { text, went_in, came_out }: &Sighting) -> Option<Mismatch> {
    let (expected, actual) = match (went_in, came_out) {
        (_, Some(place)) => (Check::Present(false), format!("in {place}")),
        (false, None) => (Check::Equals("in the input only".into()), "not in the input".to_owned()),
        (true, None) => return None,
    };
    Some(Mismatch { of: Some("text".to_owned()), key: text.clone(), expected, actual: actual.into(), because: None })
}

fn count_check(count: Option<usize>) -> Check {
    count.map_or(Check::Min(1.0), |count| Check::Equals(count.into()))
}

fn compare_all(checks: &Checks, values: &Values) -> Vec<Mismatch> {
    checks.iter().filter_map(|(key, check)| compare(key, check, values.get(key).cloned().unwrap_or_default())).collect()
}

fn compare(key: &str, check: &Check, actual: Value) -> Option<Mismatch> {
    let any_order = SETS.contains(&key.trim_start_matches("agent.run."));
    let holds = check.holds(&actual, any_order);
    (!holds).then(|| Mismatch { of: None, key: key.to_owned(), expected: check.clone(), actual, because: None })
}
