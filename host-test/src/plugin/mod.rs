//! The component in wasmtime: compiled once as a [`Plugin`], and run as any number of [`Instance`]s.

mod bindings;
mod caps;
mod engine;
mod instance;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use wasmtime::component::{Component, Linker};

pub use self::bindings::processor::{
    Action, Body, Committed, Counter, Delivery, Error, Hooks, Host, Job, JobResult, Payload, Prepared, Problem, Range,
    ReleasedRoot, RulesInfo, Spans, Stored, WaitingRoot, Work,
};
pub use self::caps::{Caps, Trap};
pub use self::instance::Instance;

/// The component that this command was built with.
pub static BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runfold.wasm"));

const INTERFACE: &str = "runfold:plugin/processor";
const INTERFACE_VERSION: &str = "0.1";

/// A compiled build of the plugin. Clones share the code.
#[derive(Clone)]
pub struct Plugin {
    linked: bindings::PluginPre<caps::MemoryCap>,
    digest: [u8; 32],
    caps: Caps,
}

impl Plugin {
    pub fn built_in() -> Result<Self> {
        Self::compile(BUILT_IN).context("the built-in plugin")
    }

    pub fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read the plugin {}", path.display()))?;
        Self::compile(&bytes).with_context(|| path.display().to_string())
    }

    fn compile(bytes: &[u8]) -> Result<Self> {
        match bytes {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {}
            [0, b'a', b's', b'm', ..] => {
                bail!("this is a core WebAssembly module, such as the one for Envoy; the component is runfold.wasm")
            }
            _ => bail!("this is not a WebAssembly component"),
        }
        let engine = engine::shared()?;
        let component =
            Component::new(engine, bytes).map_err(anyhow::Error::from).context("the component is damaged")?;
        check_interface(&component)?;
        let linked = Linker::new(engine).instantiate_pre(&component).and_then(bindings::PluginPre::new);
        let linked = linked.map_err(anyhow::Error::from).context("the component does not fit runfold's interface")?;
        Ok(Self { linked, digest: Sha256::digest(bytes).into(), caps: Caps::default() })
    }

    pub fn with_caps(self, caps: Caps) -> Self {
        Self { caps, ..self }
    }

    /// The SHA-256 of the component's bytes.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// A new instance, started, with the default rules.
    pub fn start(&self, host: &Host) -> Result<Instance> {
        Instance::start(&self.linked, self.caps, host)
    }

    /// What this build makes of some rules, given as JSON.
    pub fn check(&self, rules: &str) -> Result<Result<RulesInfo, Vec<Problem>>> {
        self.start(&Host { seed: 0, store_url: "file:///".to_owned(), hashes_payloads: true })?.configure(rules)
    }
}

fn check_interface(component: &Component) -> Result<()> {
    let description = component.component_type();
    let mut exports = description.exports(component.engine());
    let version = exports.find_map(|(name, _)| name.strip_prefix(INTERFACE)?.strip_prefix('@'));
    let version = version.with_context(|| format!("this component is no runfold plugin: it lacks {INTERFACE}"))?;
    ensure!(
        version.rsplit_once('.').is_some_and(|(series, _)| series == INTERFACE_VERSION),
        "this plugin speaks version {version} of the interface, and this runfold speaks {INTERFACE_VERSION}; \
         use the runfold that was released with it"
    );
    Ok(())
}
