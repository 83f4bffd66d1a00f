//! What the fuzz targets share. The host's modules are included by path, which leaves wasmtime out.

mod driver;
#[path = "../../host-test/src/input/mod.rs"]
pub mod input;
#[path = "../../host-test/src/rules_file/mod.rs"]
pub mod rules_file;
#[path = "../../host-test/src/text.rs"]
pub mod text;
#[path = "../../host-test/src/wire.rs"]
pub mod wire;

pub use driver::{Driver, SECOND, sample_batch};

/// Stands for the host's generated bindings.
pub mod plugin {
    pub struct Problem {
        pub path: Vec<String>,
        pub in_key: bool,
        pub within: Option<Range>,
        pub message: String,
        pub suggestion: Option<String>,
    }

    #[derive(Clone, Copy)]
    pub struct Range {
        pub offset: u32,
        pub length: u32,
    }

    impl From<runfold_core::Problem> for Problem {
        fn from(runfold_core::Problem { path, in_key, within, message, suggestion }: runfold_core::Problem) -> Self {
            let within = within.map(|bytes| Range { offset: bytes.start as u32, length: bytes.len() as u32 });
            Self { path, in_key, within, message, suggestion }
        }
    }
}

/// The magic and the format, with which a snapshot starts. A checksum of the body follows.
pub const SNAPSHOT_HEADER_BYTES: usize = 20;
pub const SNAPSHOT_CHECKSUM_BYTES: usize = 8;
