//! Supplies the built-in component: the file that `RUNFOLD_PLUGIN` names, or else a fresh build.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCES: [&str; 6] = ["plugin/core", "plugin/component", "wit", "scripts/wasm-cargo", "Cargo.toml", "Cargo.lock"];

fn main() -> ExitCode {
    match supply_component() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn supply_component() -> Result<()> {
    let workspace = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=RUNFOLD_PLUGIN");
    let component = match env::var_os("RUNFOLD_PLUGIN").filter(|path| !path.is_empty()) {
        Some(path) => read_prebuilt(&workspace.join(path))?,
        None => build(&workspace, &out_dir)?,
    };
    Ok(fs::write(out_dir.join("runfold.wasm"), component)?)
}

fn read_prebuilt(path: &Path) -> Result<Vec<u8>> {
    println!("cargo::rerun-if-changed={}", path.display());
    Ok(fs::read(path).map_err(|error| format!("RUNFOLD_PLUGIN: cannot read {}: {error}", path.display()))?)
}

fn build(workspace: &Path, out_dir: &Path) -> Result<Vec<u8>> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    // OUT_DIR is <target>/<profile>/build/<package>/out. Every profile shares <target>/wasm.
    let target_dir = out_dir.ancestors().nth(4).ok_or("OUT_DIR is not inside a target folder")?;
    let status = Command::new("bash")
        .arg(workspace.join("scripts/wasm-cargo"))
        .args(["build", "--locked", "--profile", "plugin", "--package", "runfold-component"])
        .args(cargo_has_offline_flag().then_some("--offline"))
        .env("CARGO_TARGET_DIR", target_dir)
        .stdout(io::stderr())
        .status()
        .map_err(|error| format!("cannot run bash, which builds the plugin unless RUNFOLD_PLUGIN is set: {error}"))?;
    if !status.success() {
        return Err("the plugin did not build".into());
    }
    let module = fs::read(target_dir.join("wasm/wasm32-unknown-unknown/plugin/runfold_component.wasm"))?;
    Ok(wit_component::ComponentEncoder::default().validate(true).module(&module)?.encode()?)
}

/// Cargo passes on `CARGO_NET_OFFLINE`, but does not tell a build script of its own flags.
#[cfg(target_os = "linux")]
fn cargo_has_offline_flag() -> bool {
    let arguments = fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id())).unwrap_or_default();
    arguments.split(|&byte| byte == 0).any(|argument| matches!(argument, b"--offline" | b"--frozen"))
}

#[cfg(not(target_os = "linux"))]
fn cargo_has_offline_flag() -> bool {
    false
}
