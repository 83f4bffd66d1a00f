# yaml-language-server: $schema=rules.schema.json
#
# runfold's rules. Every key is optional. The values are the defaults, but for `version` and `outcomes`; the keys that
# are commented out are examples. `runfold check rules.yaml` finds mistakes, and `runfold test` runs rules.test.yaml.

# Free text, stamped on each run as agent.run.rules_version. Change it when you change the rules.
version: v1

payloads:
  # Prompts, messages, tool arguments and results move to the store from this size. 0 moves them all.
  min_bytes: 1024
  # The share of normal runs whose payloads are kept; the rest are deleted. Anomalous runs always keep theirs.
  keep_percent: 100
  # When the store is down: leave the value `inline`, ask the sender to `retry`, or keep its `hash_only`.
  on_store_error: inline
  # always_move: [customer.*]
  # never_move: [gen_ai.tool.call.arguments]
  # base_url: https://payloads.example.com

runs:
  settle: 10s # The root waits this long for stragglers, then leaves with the totals.
  idle: 15m # A run whose root never comes is closed after this much silence.
  grace: 15m # Payloads that are not kept are deleted this long after their run closes.
  # root: [handle_ticket]

# The first condition that holds decides the outcome, ahead of the built-in ones. Conditions are CEL, on `run`.
outcomes:
  - outcome: escalated
    when: '"ask_human" in run.tool_sequence'

# Errors, and every outcome but `completed`, are anomalies already. These add to them.
anomalies:
  max_duration: 5m # long_run
  max_turns: 25 # many_turns
  max_cost_usd: 1.0 # high_cost
  loop_repeats: 3 # loop: the same calls with the same arguments, this many times running
  # overrides:
  #   - { agent: researcher, max_turns: 100, max_cost_usd: 10 }
  # custom:
  #   - { name: refund, when: '"issue_refund" in run.tool_sequence' }

# These come before the bundled price table. Dollars per million tokens.
# prices:
#   aliases: { my-deployment: gpt-4o-mini }
#   models:
#     my-model: { in: 2.0, cached: 0.5, out: 8.0 }

# labels:
#   tenant: [customer.id]

# dialects:
#   - spans: { model: [ask_llm], tool: [run_tool] }
#     keys: { model: llm.name, tokens: { in: llm.prompt_tokens, out: llm.reply_tokens } }
