use std::collections::BTreeSet;

use runfold::rules_file::Document;
use serde_json::{Value, json};

use crate::support::{Folder, repository};

#[test]
fn the_examples_pass() {
    Folder::default().run_with(&["test", repository("examples").to_str().unwrap()]).exits(0).prints(" 0 failed");
}

#[test]
fn every_key_of_the_rules_has_an_example() {
    let schema: Value = Folder::default().run("init --schema").exits(0).json();
    let mut examples = Vec::new();
    for entry in repository("examples/keys").read_dir().unwrap() {
        let file: Value = Document::load(&entry.unwrap().path()).unwrap().deserialize().unwrap();
        examples.push(file["rules"].clone());
        examples.extend(file["tests"].as_array().into_iter().flatten().map(|test| test["rules"].clone()));
    }
    let (mut keys, mut shown) = (BTreeSet::new(), BTreeSet::new());
    walk(&schema, &schema, "", &examples.iter().collect::<Vec<_>>(), &mut |key, has_example| {
        shown.extend(has_example.then(|| key.to_owned()));
        keys.insert(key.to_owned());
    });
    assert!(keys.contains(".prices.models.*.from") && keys.contains(".dialects.keys.tokens.in"), "{keys:?}");
    assert_eq!(keys.difference(&shown).collect::<Vec<_>>(), [""; 0]);
}

/// Visits each key under a part of the schema, and says whether any of `examples` has it.
fn walk(schema: &Value, part: &Value, path: &str, examples: &[&Value], visit: &mut impl FnMut(&str, bool)) {
    let referred = part["$ref"].as_str().and_then(|pointer| schema.pointer(&pointer[1..]));
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| part[key].as_array()).flatten();
    referred.into_iter().chain(choices).for_each(|same| walk(schema, same, path, examples, visit));
    if let Some(item) = part.get("items") {
        let items: Vec<_> = examples.iter().filter_map(|list| list.as_array()).flatten().collect();
        walk(schema, item, path, &items, visit);
    }
    if part["additionalProperties"].is_object() {
        let values: Vec<_> = examples.iter().filter_map(|map| map.as_object()).flat_map(|map| map.values()).collect();
        walk(schema, &part["additionalProperties"], &format!("{path}.*"), &values, visit);
    }
    for (key, inner) in part["properties"].as_object().into_iter().flatten() {
        let values: Vec<_> = examples.iter().filter_map(|map| map.get(key)).collect();
        let path = format!("{path}.{key}");
        visit(&path, !values.is_empty());
        walk(schema, inner, &path, &values, visit);
    }
}

#[test]
fn the_private_rules_let_no_content_of_any_framework_out() {
    let absent = ["CANARY", "Larkspur", "LK-4821", "EL-45F", "Ghent"];
    let test =
        |store| json!({ "trace": repository("testdata/captures"), "store": store, "expect": { "absent": absent } });
    let tests = json!({ "rules": repository("examples/private.yaml"), "tests": [test("up"), test("down")] });
    Folder::default().write("a.test.yaml", tests.to_string()).run("test").exits(0).prints("2 passed");
}
