rules: rules.yaml
tests:
  - name: a recorded trace
    trace: sent.jsonl
    expect: { outcome: escalated, anomalies: [escalated, searched, tool_error], cost_usd: 0.0028, tenant: acme }

  - name: spans written inline
    timed: true
    date: 2026-01-15
    resource: { tenant: trial-7 }
    spans:
      - name: handle ticket
        orphan: true
        attributes: { app.agent: support, app.user: u-1 }
        children:
          - { name: think, repeat: 2, duration: 2s, attributes: { app.model: small, app.in: 1000, app.out: 100, app.text: secret } }
          - { name: do read, error: not found, attributes: { app.tool: read } }
    expect:
      cost_usd: { min: 0.0111, max: 0.0113 }
      anomalies: { contains: many_turns }
      why.outcome: outcomes[0]
      spans: [{ name: think, count: 2, attributes: { app.text.ref: { starts_with: "s3://traces/agents/payloads/" } } }]
      absent: [secret]
      counters: { runs.escalated: 1 }
