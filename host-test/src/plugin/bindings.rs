wasmtime::component::bindgen!({
    path: "../wit",
    world: "plugin",
});

pub use self::exports::runfold::plugin::processor;
