# An agent that was traced by hand, with names of its own.
rules:
  payloads: { min_bytes: 0 }
  prices:
    models:
      bot-1: { in: 2.0, cached: 0.5, cache_write: 2.5, cache_write_1h: 4.0, out: 8.0 }
  dialects:
    - name: bot
      spans:
        agent: [bot.session]
        turn: [bot.round]
        model: [bot.ask*]
        embedding: [bot.embed]
        tool: [bot.use]
        step: [bot.recall]
        finish: [bot.done]
      keys:
        agent: bot.name
        provider: ask.vendor
        model: ask.model
        response_id: ask.id
        finish_reason: ask.stop
        response: ask.reply
        tokens:
          in: ask.read
          cached: ask.reused
          out: ask.wrote
          reasoning: ask.thought
        cost_usd: ask.charge
        tool: use.what
        tool_call_id: use.id
        arguments: use.input
        result: use.output
        ok: use.worked
        outcome: bot.ending
      content: [recall.*]
    # Its older version counts input without the cache.
    - name: old bot
      keys:
        tokens: { uncached: ask.fresh, cache_write: ask.stored, cache_write_1h: ask.stored_long }

tests:
  - name: spans and keys of your own make a run
    spans:
      - name: bot.session
        attributes: { bot.name: concierge }
        children:
          - { name: bot.embed, attributes: { ask.model: bot-vectors, ask.read: 20, ask.charge: 0.001 } }
          - { name: bot.recall, attributes: { recall.notes: prefers the aisle } }
          - name: bot.round
            children:
              - name: bot.ask planner
                attributes:
                  ask.vendor: acme
                  ask.model: bot-1
                  ask.read: 1000
                  ask.reused: 800
                  ask.wrote: 100
                  ask.thought: 40
              - name: bot.use
                attributes: { use.what: book_seat, use.id: c1, use.input: 14C, use.output: taken, use.worked: false }
          - { name: bot.done, attributes: { bot.ending: escalated } }
    expect:
      name: concierge
      outcome: escalated
      turns: 1
      tool_sequence: [book_seat]
      tool_errors: 1
      tokens: { in: 1020, cached: 800, out: 100, reasoning: 40 }
      cost_usd: 0.0026
      absent: [prefers the aisle, taken]

  - name: spans with one response id are one call
    spans:
      - name: bot.session
        children:
          - { name: bot.ask, repeat: 2, attributes: { ask.id: r1, ask.model: bot-1, ask.read: 1000, ask.wrote: 100 } }
    expect: { model_calls: 1, cost_usd: 0.0028 }

  - name: without tool spans, the model's answer shows what it asked for
    spans:
      - name: bot.session
        children:
          - name: bot.ask
            attributes: { ask.stop: tool_calls, ask.reply: '{"tool_calls": [{"name": "book_seat", "arguments": {}}]}' }
    expect: { tool_sequence: [book_seat], outcome: halted }

  - name: input that is counted without the cache is added up
    spans:
      - name: bot.session
        children:
          - name: bot.ask
            attributes: { ask.model: bot-1, ask.fresh: 5000, ask.stored: 3000, ask.stored_long: 1000, ask.wrote: 0 }
    expect: { tokens.in: 8000, cost_usd: 0.019 }
