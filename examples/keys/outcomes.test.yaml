rules:
  outcomes:
    - outcome: escalated
      when: '"ask_human" in run.tool_sequence'
    # Here `run.outcome` is the built-in outcome.
    - outcome: failed
      when: run.outcome == "completed" && run.tool_errors > 0 && run.tool_errors == run.tool_calls

tests:
  - name: a run whose every tool failed has failed
    spans:
      - name: agent.run
        children:
          - { name: tool.call, attributes: { tool.name: search }, error: timed out }
    expect: { outcome: failed, why.outcome: "outcomes[1]" }

  - name: the first condition that holds wins
    spans:
      - name: agent.run
        children:
          - { name: tool.call, attributes: { tool.name: ask_human }, error: nobody answered }
    expect: { outcome: escalated }

  - name: when none holds, the built-in outcome stands
    trace: ../traces/tool-error.jsonl
    expect: { outcome: completed, why.outcome: builtin }
