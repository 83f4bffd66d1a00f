# With `timed`, a span arrives when it ends, and the plugin's clock runs in between.
tests:
  - name: settle makes the root wait for a straggler
    rules:
      runs: { settle: 1m }
    timed: true
    spans: &straggler
      - name: invoke_agent support
        attributes: { gen_ai.operation.name: invoke_agent }
        duration: 5s
        children:
          - &call { name: llm.call, attributes: { model: gpt-4o, tokens.in: 1000, tokens.out: 100, prompt: Hello } }
          - { <<: *call, start: 30s }
    expect: { turns: 2, totals_on: root, revision: 0 }

  - name: after settle, a summary corrects the totals
    rules:
      runs: { settle: 10s }
    timed: true
    spans: *straggler
    expect: { turns: 2, totals_on: summary, revision: 1 }

  - name: idle closes a silent run as incomplete, until its root comes
    rules:
      runs: { idle: 2m }
    timed: true
    spans:
      - { name: agent.run, duration: 3m, children: [*call] }
    expect:
      outcome: completed
      revision: 1
      counters: { runs.incomplete: 1 }

  - name: grace keeps payloads for a failure that comes late
    rules:
      payloads: { min_bytes: 0, keep_percent: 0 }
      runs: { grace: 1h }
    timed: true
    spans: &late-failure
      - name: agent.run
        duration: 5s
        children:
          - *call
          - { name: tool.call, attributes: { tool.name: send_mail }, start: 30m, error: bounced }
    expect: { anomalies: { contains: tool_error }, payloads_kept: true, late_anomaly: false }

  - name: after grace they are gone, and the run says so
    rules:
      payloads: { min_bytes: 0, keep_percent: 0 }
      runs: { grace: 15m }
    timed: true
    spans: *late-failure
    expect: { anomalies: { contains: tool_error }, late_anomaly: true }

  - name: root names a span whose parent is traced elsewhere
    rules:
      runs: { root: [handle_ticket*] }
    spans:
      - { name: handle_ticket T-2093, orphan: true, children: [*call] }
    expect: { outcome: completed, totals_on: root }
