# The smallest set-up: payloads go to a folder and spans to a file. `make demo-collector` runs it.

receivers:
  otlp:
    protocols:
      http:
        endpoint: 127.0.0.1:${env:PORT:-4318}

processors:
  runfold:
    plugin: dist/runfold.wasm
    rules: examples/rules.yaml
    store: dist/demo-collector/store

  # These two only make a line of each run, for the terminal.
  filter/totals:
    trace_conditions:
      - span.attributes["agent.run.outcome"] == nil
  transform/totals:
    trace_statements:
      - keep_matching_keys(span.attributes, "^agent.run.(outcome|turns|tool_path|cost_usd|anomalies)$")

connectors:
  forward:

exporters:
  file:
    path: dist/demo-collector/spans.jsonl
  debug:
    verbosity: normal
    use_internal_logger: false

service:
  telemetry:
    metrics: {level: none}
  pipelines:
    traces:
      receivers: [otlp]
      processors: [runfold]
      exporters: [file, forward]
    traces/terminal:
      receivers: [forward]
      processors: [filter/totals, transform/totals]
      exporters: [debug]
