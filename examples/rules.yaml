# yaml-language-server: $schema=../plugin/core/rules.schema.json
#
# The rules of a shop's support agent. Every key is optional; docs/rules.md lists them all.

# Free text, stamped on each run as agent.run.rules_version.
version: shop-1

payloads:
  # Prompts, messages, tool arguments and results move to the store from this size.
  min_bytes: 1024
  # Keep the payloads of a tenth of normal runs. Anomalous runs keep all of theirs, and every span is kept.
  keep_percent: 10
  # If the store is down, leave the value on the span.
  on_store_error: inline

runs:
  settle: 10s # The root waits this long for stragglers, then leaves with the totals.
  idle: 15m # A run whose root never comes is closed after this much silence.
  grace: 15m # A normal run's payloads are deleted this long after it closes.

# The first condition that holds decides the outcome, ahead of the built-in ones. Conditions are CEL.
outcomes:
  - outcome: escalated
    when: '"ask_human" in run.tool_sequence'

# Errors, and every outcome but `completed`, are anomalies already. These add to them.
anomalies:
  max_duration: 5m # long_run
  max_turns: 25 # many_turns
  max_cost_usd: 1.0 # high_cost
  loop_repeats: 3 # loop: the same calls with the same arguments, this many times running
  custom:
    # Keep the evidence whenever the agent pays out money.
    - name: refund
      when: '"issue_refund" in run.tool_sequence'

# These come before the bundled price table. Dollars per million tokens.
prices:
  aliases:
    shop-small: gpt-4o-mini
  models:
    acme-large-2: { in: 2.0, cached: 0.5, out: 8.0 }
