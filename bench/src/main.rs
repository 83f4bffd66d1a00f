//! What `make bench` runs. `docs/performance.md` has the method.

mod loads;
mod measure;
mod table;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

type Figures = BTreeMap<String, f64>;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["measure", plugin, out, ref only @ ..] => report(&measure::all(Path::new(plugin), only)?, out),
        ["table", folder, out] => report(&gathered(Path::new(folder))?, out),
        _ => bail!("usage: runfold-bench measure PLUGIN.wasm OUT.json [GROUP...] | table FOLDER OUT.json"),
    }
}

/// The figures of every benchmark that has left a file in `folder`.
fn gathered(folder: &Path) -> Result<Figures> {
    let mut figures = Figures::new();
    for entry in fs::read_dir(folder)? {
        figures.append(&mut serde_json::from_slice(&fs::read(entry?.path())?)?);
    }
    Ok(figures)
}

fn report(figures: &Figures, out: &str) -> Result<()> {
    table::print(figures);
    Ok(fs::write(out, serde_json::to_string_pretty(figures)? + "\n")?)
}
