# Prices are dollars per million tokens.
tests:
  - name: a model with no price is never taken for free
    spans: &run
      - name: agent.run
        children:
          - { name: llm.call, attributes: { model: acme-large-2, tokens.in: 100000, tokens.out: 10000 } }
    expect: { cost_usd: 0, cost_complete: false }

  - name: aliases price your name for a model as the model
    rules:
      prices:
        aliases: { acme-large-2: gpt-4o-mini }
    spans: *run
    expect: { cost_usd: 0.021, cost_complete: true }

  - name: models gives your own price for each kind of token
    rules:
      prices:
        models:
          acme-large-2: { in: 2.0, cached: 0.5, cache_write: 2.5, cache_write_1h: 4.0, out: 8.0 }
    spans:
      - name: agent.run
        children:
          - name: llm.call
            attributes:
              model: acme-large-2
              tokens.in: 100000 # 10,000 of them uncached: $0.02
              tokens.cached: 60000 # $0.03
              tokens.cache_write: 30000 # 20,000 of them for the usual time: $0.05
              tokens.cache_write_1h: 10000 # $0.04
              tokens.out: 10000 # $0.08
    expect: { cost_usd: 0.22 }

  - name: a price holds until the next one starts
    rules: &price-cut
      prices:
        models:
          acme-large-2:
            - { in: 2.0, out: 8.0 }
            - { from: 2026-03-01, in: 1.0, out: 4.0 }
    date: 2026-02-28
    spans: *run
    expect: { cost_usd: 0.28 }

  - name: and the next one holds from its first day
    rules: *price-cut
    date: 2026-03-01
    spans: *run
    expect: { cost_usd: 0.14 }

  - name: table replaces the bundled table with a file in the format of genai-prices
    rules:
      prices: { table: price-table.json }
    spans: *run
    expect: { cost_usd: 0.42, prices_version: { starts_with: table- } }
