tests:
  - name: without extract_payloads, content stays on the span
    rules:
      hooks: [derive_dimensions, tag_anomalies]
    trace: ../traces/refund.jsonl
    expect:
      spans:
        - { name: llm.call, attributes: { prompt: { present: true }, prompt.ref: null } }
        - { name: agent.run, attributes: { agent.run.turns: 3 } }

  - name: with extract_payloads alone, content moves and there are no totals or tags
    rules:
      hooks: [extract_payloads]
    trace: ../traces/loop.jsonl
    expect:
      spans:
        - { name: llm.call, attributes: { prompt: null, prompt.ref: { present: true } } }
        - { name: agent.run, attributes: { agent.run.turns: null, agent.anomaly: null } }
