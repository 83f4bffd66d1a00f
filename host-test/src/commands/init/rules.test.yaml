# Run these with `runfold test`. Paths start at this file's folder.
rules: rules.yaml

tests:
  - name: a run that asks for a person is escalated
    # In place of `spans`, a test can replay a recording: `trace: fixture.jsonl`.
    # `runfold listen --record fixture.jsonl` makes one.
    spans:
      - name: agent.run
        children:
          - name: llm.call
            attributes: { model: gpt-4o, tokens.in: 1000, tokens.out: 100 }
          - name: tool.call
            attributes: { tool.name: ask_human }
    # Any agent.run.* value, without that prefix.
    expect:
      outcome: escalated
      turns: 1
      tool_sequence: [ask_human]
      anomalies: [escalated]
      cost_usd: { min: 0.001, max: 0.01 }
      payloads_kept: true
