# rules.yaml on each recorded trace. Run these with `runfold test examples`.
rules: rules.yaml

tests:
  - name: a normal run is counted once, though two libraries traced each call
    trace: traces/completed.jsonl
    expect:
      outcome: completed
      turns: 3
      tool_sequence: [lookup_order, check_stock, get_shipping_quote]
      tokens: { in: 6221, out: 347 }
      cost_usd: 0.01685115
      anomalies: []
      payloads_kept: false

  - name: a sub-agent's calls count towards its parent's run
    trace: traces/subagent.jsonl
    expect: { outcome: completed, turns: 5, cost_usd: 0.0240817, anomalies: [] }

  - name: a tool error is kept, though the run recovered
    trace: traces/tool-error.jsonl
    expect: { outcome: completed, tool_errors: 1, anomalies: [tool_error], payloads_kept: true }

  - name: a provider's error fails the run, though its root says OK
    trace: traces/failed.jsonl
    expect: { outcome: failed, anomalies: [failed, model_error], payloads_kept: true }

  - name: a run that meets its turn limit is budget_exhausted
    trace: traces/budget-exhausted.jsonl
    expect: { outcome: budget_exhausted, tool_path: check_stock*5, anomalies: [budget_exhausted, loop] }

  - name: a guardrail halts the run
    trace: traces/halted.jsonl
    expect: { outcome: halted, anomalies: [halted] }

  - name: a run whose process died has its totals on a summary
    trace: traces/incomplete.jsonl
    expect: { outcome: incomplete, totals_on: summary, payloads_kept: true }

  - name: asking for a person escalates the run
    trace: traces/escalated.jsonl
    expect: { outcome: escalated, why.outcome: "outcomes[0]", tenant: northwind }

  - name: a refund is flagged
    trace: traces/refund.jsonl
    expect: { outcome: completed, anomalies: [refund], payloads_kept: true }

  - name: a run that goes round in circles is slow and dear too
    trace: traces/loop.jsonl
    expect: { outcome: completed, anomalies: [loop, long_run, high_cost], cost_usd: { min: 1.5, max: 1.6 } }

  - name: the shop's own models have prices
    spans:
      - name: agent.run
        children:
          - { name: llm.call, attributes: { model: acme-large-2, tokens.in: 100000, tokens.out: 10000 } }
          - { name: llm.call, attributes: { model: shop-small, tokens.in: 100000, tokens.out: 10000 } }
    expect: { cost_usd: 0.301, cost_complete: true } # $0.28 and $0.021
