tests:
  - name: version is stamped on each run
    rules: { version: 2026.10 }
    trace: ../traces/refund.jsonl
    expect: { rules_version: "2026.10" }
