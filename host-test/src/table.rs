//! The table of runs that `replay` and `listen` print.

use comfy_table::{CellAlignment, ColumnConstraint, Table, Width, presets};

use crate::record::Record;
use crate::text;

/// Enough to tell runs apart, and for `runfold show` to find one.
const TRACE_DIGITS: usize = 12;

struct Column {
    title: &'static str,
    alignment: CellAlignment,
    /// What it usually needs, for rows that are printed one at a time.
    usual_width: u16,
    cell: fn(&Record) -> String,
}

const fn left(title: &'static str, usual_width: u16, cell: fn(&Record) -> String) -> Column {
    Column { title, alignment: CellAlignment::Left, usual_width, cell }
}

const fn right(title: &'static str, usual_width: u16, cell: fn(&Record) -> String) -> Column {
    Column { title, alignment: CellAlignment::Right, usual_width, cell }
}

const COLUMNS: [Column; 9] = [
    left("TRACE", 12, |record| text::significant_id(&record.trace_id).chars().take(TRACE_DIGITS).collect()),
    left("OUTCOME", 16, |record| text::safe_within(&record.run.outcome, 24)),
    right("TURNS", 5, |record| text::number(record.run.turns)),
    left("TOOLS", 32, |record| or_dash(text::safe_within(&record.run.tool_path, 32))),
    right("TOKENS IN", 9, |record| text::number(record.run.tokens.input)),
    right("OUT", 7, |record| text::number(record.run.tokens.out)),
    right("COST", 10, |record| cost(record.run.cost_usd, record.run.cost_complete)),
    left("PAYLOADS", 8, |record| retention(record).to_owned()),
    left("ANOMALIES", 9, |record| or_dash(text::safe(&record.run.anomalies.join(", ")).into_owned())),
];

/// A cost that leaves some call out is a lower bound.
pub fn cost(dollars: f64, complete: bool) -> String {
    format!("{}{}", if complete { "" } else { "≥" }, text::dollars(dollars))
}

pub fn retention(record: &Record) -> &'static str {
    match (record.payloads.count, record.run.payloads_kept, record.run.late_anomaly) {
        (0, ..) => "none",
        (_, true, false) => "kept",
        (_, true, true) => "in part",
        (_, false, _) => "deleted",
    }
}

fn or_dash(text: String) -> String {
    if text.is_empty() { "-".to_owned() } else { text }
}

/// A heading and a row for each run, in columns that just fit.
pub fn fitted(records: &[Record]) -> String {
    layout([heading()].into_iter().chain(records.iter().map(row))).trim_fmt()
}

/// The heading, or one run, in columns that line up with those of other calls.
pub fn line(record: Option<&Record>) -> String {
    let mut table = layout([record.map_or_else(heading, row)]);
    table.set_constraints(COLUMNS.map(|column| ColumnConstraint::LowerBoundary(Width::Fixed(column.usual_width + 2))));
    table.trim_fmt()
}

fn heading() -> [String; COLUMNS.len()] {
    COLUMNS.map(|column| column.title.to_owned())
}

fn row(record: &Record) -> [String; COLUMNS.len()] {
    COLUMNS.map(|column| (column.cell)(record))
}

fn layout(rows: impl IntoIterator<Item = [String; COLUMNS.len()]>) -> Table {
    columns(rows, COLUMNS.map(|column| column.alignment))
}

/// Rows with no borders, and two spaces between their cells.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>, alignments: [CellAlignment; N]) -> Table {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).add_rows(rows);
    for style in [comfy_table::TableComponent::LeftBorder, comfy_table::TableComponent::VerticalLines] {
        table.remove_style(style);
    }
    for (column, alignment) in table.column_iter_mut().zip(alignments) {
        column.set_padding((0, 2)).set_cell_alignment(alignment);
    }
    table
}
