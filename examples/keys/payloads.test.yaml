tests:
  - name: min_bytes moves content from that size
    rules:
      payloads: { min_bytes: 10 }
    spans: &run
      - name: agent.run
        children:
          - name: llm.call
            attributes: { model: gpt-4o, prompt: Where is my order?, response: Sent., customer.email: kim@example.com }
    expect:
      spans:
        - name: llm.call
          attributes: { prompt: null, prompt.size: 18, prompt.hash: { starts_with: "sha256:" }, response: Sent. }

  - name: keep_percent deletes the payloads of the other normal runs
    rules:
      payloads: { min_bytes: 10, keep_percent: 10 }
    spans: *run
    copies: 1000
    expect:
      counters: { segments_deleted: { min: 860, max: 940 } }

  - name: keep_percent never applies to an anomalous run
    rules:
      payloads: { keep_percent: 0 }
    trace: ../traces/tool-error.jsonl
    expect: { payloads_kept: true }

  - name: on_store_error inline leaves the value on the span
    rules:
      payloads: { min_bytes: 10, on_store_error: inline }
    store: down
    spans: *run
    expect:
      spans:
        - { name: llm.call, attributes: { prompt: Where is my order?, prompt.ref: null } }

  - name: on_store_error hash_only drops the value
    rules:
      payloads: { min_bytes: 10, on_store_error: hash_only }
    store: down
    spans: *run
    expect:
      spans:
        - { name: llm.call, attributes: { prompt: null, prompt.ref: null, prompt.size: 18 } }

  - name: on_store_error retry asks the sender to try again
    rules:
      payloads: { min_bytes: 10, on_store_error: retry }
    store: down
    spans: *run
    expect: { refused: true, absent: [Where is my order?] }

  - name: always_move takes a key at any size
    rules:
      payloads: { always_move: [customer.*] }
    spans: *run
    expect:
      spans:
        - { name: llm.call, attributes: { customer.email: null, customer.email.size: 15 } }

  - name: never_move leaves a key at any size
    rules:
      payloads: { min_bytes: 0, never_move: [response] }
    spans: *run
    expect:
      spans:
        - { name: llm.call, attributes: { prompt: null, response: Sent. } }

  - name: base_url makes references that a browser can open
    rules:
      payloads: { min_bytes: 10, base_url: "https://traces.example.com/agents" }
    spans: *run
    expect:
      spans:
        - name: llm.call
          attributes:
            prompt.ref: { starts_with: "https://traces.example.com/agents/payloads/2026-01/" }

  - name: ref_style underscore suits stores that reject `prompt` beside `prompt.ref`
    rules:
      payloads: { min_bytes: 10, ref_style: underscore }
    spans: *run
    expect:
      spans:
        - { name: llm.call, attributes: { prompt_ref: { present: true }, prompt_size: 18, prompt.ref: null } }
