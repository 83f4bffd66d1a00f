# These are far below the defaults, to show what happens past each: no span is dropped, and no payload is deleted.
tests:
  - name: open_runs closes a run early, as partial
    rules:
      limits: { open_runs: 1 }
    spans:
      - &call { name: llm.call, orphan: true, attributes: { model: gpt-4o, prompt: Hello } }
      - { <<: *call, trace_id: another }
    expect:
      runs:
        - anomalies: { contains: partial }
        - anomalies: { excludes: partial }
      counters: { limits_hit.open_runs: 1 }

  - name: open_spans does the same for the spans of all open runs
    rules:
      limits: { open_spans: 3 }
    spans:
      - { <<: *call, repeat: 3 }
      - { <<: *call, trace_id: another }
    expect:
      runs:
        - why.anomalies.partial: limits.open_spans
        - why.anomalies.partial: null

  - name: spans_per_run stops the counting, and the rest still pass
    rules:
      limits: { spans_per_run: 3 }
    spans: &long-run
      - name: agent.run
        children:
          - { <<: *call, orphan: false, repeat: 5 }
    expect:
      model_calls: 3
      why.anomalies.partial: limits.spans_per_run
      payloads_kept: true
      spans: [{ name: llm.call, count: 5 }]

  - name: closed_runs_mib forgets runs that await deletion, so their payloads stay
    rules:
      payloads: { min_bytes: 0, keep_percent: 0 }
      runs: { grace: 24h }
      limits: { closed_runs_mib: 1 }
    timed: true
    spans: *long-run
    copies: 4000
    expect:
      counters: { limits_hit.closed_runs_mib: { min: 1 }, segments_deleted: { max: 3999 } }

  - name: recent_spans remembers an ordinary root that left before its run was known
    rules:
      limits: { recent_spans: 1000 }
    spans: &root-first
      - name: POST /chat
        duration: 1s
        children:
          - { <<: *call, orphan: false, start: 1m }
      - { name: GET /health, trace_id: a }
      - { name: GET /health, trace_id: b }
    expect: { outcome: completed }

  - name: once other traffic has pushed that root out, the run is incomplete
    rules:
      limits: { recent_spans: 1 }
    spans: *root-first
    expect: { outcome: incomplete, payloads_kept: true }
