//! Lists the dialect files, so that adding a dialect is adding one file.

use std::path::Path;
use std::{env, fs, io};

const KNOWN: &str = "src/dialects/known";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={KNOWN}");
    let (mut modules, mut list) = (String::new(), String::new());
    for folder in ["frameworks", "conventions"] {
        let mut names = Vec::new();
        for entry in fs::read_dir(Path::new(KNOWN).join(folder))? {
            let file = entry?.file_name().to_string_lossy().into_owned();
            names.extend(file.strip_suffix(".rs").filter(|name| !name.starts_with('.')).map(String::from));
        }
        names.sort();
        modules += &format!("mod {folder} {{ use super::prelude; pub mod {}; }}", names.join("; pub mod "));
        list.extend(names.iter().map(|name| format!("&{folder}::{name}::DIALECT,")));
    }
    // A macro, because `mod` looks for its file where it is expanded.
    let source = format!(
        "macro_rules! declare_dialects {{ () => {{ {modules} pub const DIALECTS: &[&Dialect] = &[{list}]; }} }}"
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("dialects.rs"), source)
}
