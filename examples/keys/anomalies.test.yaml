tests:
  - name: max_duration
    rules:
      anomalies: { max_duration: 5s }
    # Three turns of two seconds and $0.02 each.
    spans: &run
      - name: agent.run
        attributes: { gen_ai.operation.name: invoke_agent, gen_ai.agent.name: researcher, tenant: trial-17 }
        children:
          - name: agent.turn
            repeat: 3
            children:
              - { name: llm.call, attributes: { model: own, tokens.in: 1000, tokens.out: 100, cost_usd: 0.02 } }
              - { name: tool.call, attributes: { tool.name: search } }
    expect: { duration_ms: 6000, anomalies: [long_run] }

  - name: max_turns
    rules:
      anomalies: { max_turns: 2 }
    spans: *run
    expect: { turns: 3, anomalies: [many_turns] }

  - name: max_cost_usd
    rules:
      anomalies: { max_cost_usd: 0.05 }
    spans: *run
    expect: { cost_usd: 0.06, anomalies: [high_cost] }

  - name: loop_repeats counts calls with the same arguments
    rules:
      anomalies: { loop_repeats: 2 }
    spans:
      - name: agent.run
        children:
          - { name: tool.call, repeat: 2, attributes: { tool.name: search, args: '{"query": "kiln"}' } }
    expect: { anomalies: [loop] }

  - name: overrides give one agent more room
    rules:
      anomalies:
        max_turns: 2
        max_duration: 5s
        overrides:
          - { agent: researcher, max_turns: 100, max_duration: 1h, loop_repeats: 10 }
    spans: *run
    expect: { anomalies: [] }

  - name: overrides give some tenants less
    rules:
      anomalies:
        overrides:
          - { tenant: trial-*, max_cost_usd: 0.05 }
    spans: *run
    expect:
      anomalies: [high_cost]
      why.anomalies.high_cost: anomalies.overrides[0].max_cost_usd

  - name: custom adds an anomaly wherever its condition holds
    rules:
      anomalies:
        custom:
          - name: cold_cache
            when: run.turns >= 3 && run.tokens.cached == 0
          - name: paid_out
            when: run.tool_sequence.exists(tool, tool.startsWith("issue_"))
    spans: *run
    expect:
      anomalies: [cold_cache]
      spans:
        - { name: agent.run, attributes: { agent.run.anomaly.cold_cache: true } }
