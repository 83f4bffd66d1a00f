use serde_json::json;

use crate::support::{Folder, repository};

#[test]
fn it_writes_rules_a_passing_test_and_the_schema() {
    let folder = Folder::default();
    let started = folder.run("init a/b --format json").exits(0).json();
    assert_eq!(started["written"], json!(["a/b/rules.yaml", "a/b/rules.test.yaml", "a/b/rules.schema.json"]));
    let schema = std::fs::read_to_string(repository("plugin/core/rules.schema.json")).unwrap();
    assert_eq!(folder.read("a/b/rules.schema.json"), schema);
    folder.run("test").exits(0).prints("1 passed, 0 failed");

    folder.write("a/b/rules.yaml", folder.read("a/b/rules.yaml").replace("ask_human", "ask_nobody"));
    folder.run("test").exits(1);
}

#[test]
fn the_keys_that_are_commented_out_are_valid() {
    let folder = Folder::default();
    folder.run("init").exits(0);
    let is_key = |line: &str| {
        let key = line.trim_start().split_once(':').map_or("", |(key, _)| key.trim_start_matches(['-', ' ', '{']));
        !key.is_empty() && !key.contains(' ') && !key.starts_with("yaml")
    };
    let uncomment = |line: &str| match line.trim_start().strip_prefix("# ").is_some_and(is_key) {
        true => line.replacen("# ", "", 1) + "\n",
        false => format!("{line}\n"),
    };
    let rules: String = folder.read("rules.yaml").lines().map(uncomment).collect();
    assert!(rules.contains("\ndialects:\n  - spans") && rules.contains("\n  overrides:\n    - {"), "{rules}");
    folder.write("rules.yaml", rules).run("test").exits(0);
}

#[test]
fn it_never_overwrites() {
    for name in ["rules.yaml", "rules.test.yaml"] {
        let folder = Folder::default();
        folder.write(name, "mine").run("init").exits(2).says(&format!("{name} is there already"));
        assert_eq!((folder.files(""), folder.read(name)), (vec![name.to_owned()], "mine".to_owned()));
    }
    let folder = Folder::default();
    folder.write("rules.schema.json", "mine").run("init").exits(0).says("left as it is");
    assert_eq!(folder.read("rules.schema.json"), "mine");
}

#[test]
fn a_bad_plugin_leaves_nothing() {
    let folder = Folder::default();
    folder.write("bad.wasm", "text").run("init --plugin bad.wasm").exits(2).says("not a WebAssembly component");
    assert_eq!(folder.files(""), ["bad.wasm"]);
}
