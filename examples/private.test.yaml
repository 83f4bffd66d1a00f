rules: private.yaml

tests:
  - name: no content leaves in any dialect
    trace: traces
    expect:
      # From prompts, answers, tool arguments, tool results and errors.
      absent: &content [CANARY, support assistant, door switch, LK-4821, EL-45F, 38 euros, The server had an error]

  - name: nor when the store is down
    trace: traces
    store: down
    expect:
      runs: 10
      absent: *content

  - name: an error that quotes its input keeps only its type
    store: down
    spans:
      - name: agent.run
        children:
          - name: tool.call
            attributes: { tool.name: send_mail, args: '{"to": "kim@example.com"}' }
            error: no mailbox kim@example.com
            events:
              - name: exception
                attributes: { exception.type: LookupError, exception.message: no mailbox kim@example.com }
    expect:
      anomalies: [tool_error]
      absent: [kim@example.com]
      spans:
        - name: tool.call
          attributes: { exception.type: LookupError, args.size: 25, args.ref: null }
