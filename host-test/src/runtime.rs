//! The one async runtime. The plugin is called from ordinary threads; stores, servers and signals run here.

use std::sync::LazyLock;

use tokio::runtime::Runtime;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("the system can start threads"));
