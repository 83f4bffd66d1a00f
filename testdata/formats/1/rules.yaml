version: format-1
hooks: [extract_payloads, derive_dimensions, tag_anomalies]
payloads:
  min_bytes: 0
  keep_percent: 10
  on_store_error: retry
  always_move: [otel.*]
  never_move: [tenant]
  base_url: s3://traces/agents
  ref_style: dotted
runs: { settle: 5s, idle: 10m, grace: 1h 30m, root: [handle *] }
anomalies:
  max_duration: 5m
  max_turns: 25
  max_cost_usd: 1.0
  loop_repeats: 3
  overrides:
    - { agent: "*", tenant: trial-*, max_duration: 1m, max_turns: 0, max_cost_usd: 0.1, loop_repeats: 2 }
  custom:
    - { name: searched, when: '"search" in run.tool_sequence && run.tokens.in > 0' }
outcomes:
  - { outcome: escalated, when: run.tool_errors > 0 }
prices:
  aliases: { small: house-model }
  models:
    house-model:
      - { in: 4.0, out: 16.0 }
      - { from: 2026-02-01, in: 2.0, cached: 0.5, cache_write: 2.5, cache_write_1h: 4.0, out: 8.0 }
labels: { name: [app.agent], prompt_version: [app.prompt], tenant: [tenant], user: [app.user], conversation: [app.chat] }
dialects:
  - name: house
    spans: { agent: [handle *], turn: [round], model: [think], embedding: [embed], tool: [do *], finish: [done], step: [plan] }
    keys: { model: app.model, tool: app.tool, tokens: { in: app.in, out: app.out } }
    content: [app.text]
limits: { open_runs: 1000, open_spans: 100000, spans_per_run: 1000, closed_runs_mib: 16, recent_spans: 1024 }
