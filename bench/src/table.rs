//! Prints figures, beside their targets where they have one.

use crate::Figures;

enum Target {
    AtLeast(f64),
    AtMost(f64),
}

const TARGETS: [(&str, Target); 5] = [
    ("passthrough_vs_prost", Target::AtLeast(5.0)),
    ("agent_vs_sha256", Target::AtLeast(0.4)),
    ("collector_agent_cpu_vs_stock", Target::AtMost(1.5)),
    ("collector_passthrough_cpu_vs_empty", Target::AtMost(1.5)),
    ("open_runs_100k_mib", Target::AtMost(512.0)),
];

pub fn print(figures: &Figures) {
    let width = figures.keys().map(String::len).max().unwrap_or(0);
    println!("{:width$}  {:>12}  TARGET", "MEASURE", "VALUE");
    for (key, &value) in figures {
        let verdict = |is_met| if is_met { "met" } else { "MISSED" };
        let target = match TARGETS.iter().find(|(name, _)| name == key) {
            Some((_, Target::AtLeast(bound))) => format!("  {bound} or more: {}", verdict(value >= *bound)),
            Some((_, Target::AtMost(bound))) => format!("  {bound} or less: {}", verdict(value <= *bound)),
            None => String::new(),
        };
        println!("{key:width$}  {value:12.2}{target}");
    }
}
