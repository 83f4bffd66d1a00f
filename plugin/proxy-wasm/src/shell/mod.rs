//! The filter as Envoy sees it.
//!
//! Envoy makes a root context for each configuration and a context for each request. They come and
//! go, so they hold next to nothing and share one [`Vm`]: that is how runs outlast a change of rules.

mod calls;
mod envoy;
mod requests;
mod stats;
mod vm;

use std::cell::RefCell;

use proxy_wasm::traits::{Context, HttpContext, RootContext};
use proxy_wasm::types::{Action, BufferType, ContextType, LogLevel, MapType};

use crate::settings::Settings;
use requests::Request;
use vm::Vm;

thread_local! {
    static VM: RefCell<Option<Vm>> = const { RefCell::new(None) };
}

/// `None` until a configuration has been accepted.
fn with_vm<T>(call: impl FnOnce(&mut Vm) -> T) -> Option<T> {
    VM.with_borrow_mut(|vm| vm.as_mut().map(call))
}

#[unsafe(no_mangle)]
extern "C" fn _initialize() {
    // This also has a panic logged.
    proxy_wasm::set_log_level(LogLevel::Warn);
    proxy_wasm::set_root_context(|id| Box::new(Root(id)));
}

struct Root(u32);

impl Root {
    fn configure(&self, configuration: &[u8]) -> Result<(), String> {
        let settings = Settings::parse(configuration)?;
        VM.with_borrow_mut(|vm| match vm {
            Some(vm) => vm.reconfigure(self.0, settings),
            None => Vm::new(self.0, settings).map(|new| *vm = Some(new)),
        })
    }
}

impl RootContext for Root {
    fn on_configure(&mut self, size: usize) -> bool {
        let configured = self.configure(&envoy::buffer(BufferType::PluginConfiguration, size));
        configured.map_err(|fault| envoy::log(LogLevel::Error, &format!("bad configuration: {fault}"))).is_ok()
    }

    fn on_tick(&mut self) {
        with_vm(|vm| vm.tick(self.0));
    }

    fn get_type(&self) -> Option<ContextType> {
        Some(ContextType::HttpContext)
    }

    fn create_http_context(&self, id: u32) -> Option<Box<dyn HttpContext>> {
        Some(Box::new(Stream { id, stage: Stage::Other }))
    }
}

impl Context for Root {
    fn on_http_call_response(&mut self, token: u32, _headers: usize, body_size: usize, _trailers: usize) {
        with_vm(|vm| vm.answered(self.0, token, &envoy::answer(body_size)));
    }

    fn on_done(&mut self) -> bool {
        with_vm(|vm| vm.retire(self.0)).unwrap_or(true)
    }
}

struct Stream {
    id: u32,
    stage: Stage,
}

enum Stage {
    /// Not traces, so it passes untouched.
    Other,
    Arriving(Request),
    /// The VM has it, or has refused it.
    Handled,
}

impl Stream {
    fn arrived(&mut self) -> Action {
        match std::mem::replace(&mut self.stage, Stage::Handled) {
            Stage::Arriving(request) => with_vm(|vm| vm.receive(request)).unwrap_or(Action::Pause),
            _ => Action::Pause,
        }
    }
}

impl HttpContext for Stream {
    fn on_http_request_headers(&mut self, _count: usize, is_bodiless: bool) -> Action {
        let headers = envoy::headers(MapType::HttpRequestHeaders);
        let is_for_traces = with_vm(|vm| vm.settings.is_for_traces(envoy::header(&headers, ":path")));
        if is_bodiless || is_for_traces == Some(false) {
            return Action::Continue;
        }
        let request = with_vm(|vm| vm.admit(self.id, &headers)).flatten();
        self.stage = request.map_or(Stage::Handled, Stage::Arriving);
        Action::Pause
    }

    fn on_http_request_body(&mut self, size: usize, is_whole: bool) -> Action {
        match &mut self.stage {
            Stage::Other => return Action::Continue,
            Stage::Arriving(request) => {
                if with_vm(|vm| vm.grow(request, size)) != Some(true) {
                    self.stage = Stage::Handled;
                }
            }
            Stage::Handled => {}
        }
        if is_whole { self.arrived() } else { Action::Pause }
    }

    /// With trailers, which Envoy's decompressor adds, no part of the body is marked as the last.
    fn on_http_request_trailers(&mut self, _count: usize) -> Action {
        if matches!(self.stage, Stage::Other) { Action::Continue } else { self.arrived() }
    }
}

impl Context for Stream {
    fn on_done(&mut self) -> bool {
        match &self.stage {
            Stage::Arriving(request) => with_vm(|vm| vm.never_arrived(request)),
            Stage::Handled => with_vm(|vm| vm.abandon(self.id)),
            Stage::Other => None,
        };
        true
    }
}
