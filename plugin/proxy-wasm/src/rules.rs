//! Gives the core the rules from the filter's configuration.

use runfold_core::{Engine, Problem, RulesInfo};
use serde_json::Value;

/// Envoy's YAML reader turns a fraction, or an integer over 32 bits, into text. So text that reads
/// as a number becomes one wherever the rules refuse it, and stays text wherever they take it.
pub fn configure(engine: &mut Engine, rules: &Value) -> Result<RulesInfo, Vec<Problem>> {
    let mut rules = rules.clone();
    loop {
        let problems = match engine.configure(&rules.to_string()) {
            Ok(info) => return Ok(info),
            Err(problems) => problems,
        };
        let refused = problems.iter().filter(|problem| !problem.in_key);
        let mended: usize = refused.map(|problem| value_at(&mut rules, &problem.path).map_or(0, unquote)).sum();
        if mended == 0 {
            return Err(problems);
        }
    }
}

fn value_at<'a>(rules: &'a mut Value, path: &[String]) -> Option<&'a mut Value> {
    path.iter().try_fold(rules, |value, step| match value {
        Value::Array(list) => list.get_mut(step.parse::<usize>().ok()?),
        other => other.get_mut(step),
    })
}

/// Returns how many values it changed.
fn unquote(value: &mut Value) -> usize {
    match value {
        Value::String(text) => {
            let number = text.parse().ok().or_else(|| serde_json::Number::from_f64(text.parse().ok()?));
            number.map(|number| *value = Value::Number(number)).into_iter().count()
        }
        Value::Array(list) => list.iter_mut().map(unquote).sum(),
        Value::Object(map) => map.values_mut().map(unquote).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use runfold_core::Host;
    use serde_json::json;

    use super::*;

    fn load(rules: &Value) -> Result<RulesInfo, Vec<Problem>> {
        configure(&mut Engine::new(Host::default()), rules)
    }

    #[test]
    fn rules_that_came_through_envoys_yaml_mean_the_same() {
        let rules = |half: Value, price: Value| {
            let models: serde_json::Map<_, _> =
                (0..30).map(|n| (format!("own-{n}"), json!([{"in": price, "out": price}]))).collect();
            json!({
                "version": "1.10",
                "payloads": {"keep_percent": half},
                "anomalies": {"overrides": [{"tenant": "123456789012", "max_cost_usd": half}]},
                "prices": {"models": models},
            })
        };
        let from_envoy = load(&rules(json!(".5"), json!("2.50"))).unwrap();
        assert_eq!(from_envoy.hash, load(&rules(json!(0.5), json!(2.5))).unwrap().hash);
        assert_eq!(from_envoy.version, "1.10");
    }

    #[test]
    fn real_faults_remain() {
        let problems = load(&json!({"anomalies": {"max_cost_usd": "$1.5", "max_turn": 3}})).unwrap_err();
        let paths: Vec<_> = problems.iter().map(|problem| problem.path.join(".")).collect();
        assert_eq!(paths, ["anomalies.max_cost_usd", "anomalies.max_turn"]);
    }
}
