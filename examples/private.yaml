# yaml-language-server: $schema=../plugin/core/rules.schema.json
#
# No content reaches the tracing backend, even when the store is down. Spans keep their names, times, ids, token counts
# and the types of their errors.
#
# These rules act on agent spans and a run's root. Other spans, such as HTTP or database calls, pass as they came, and so
# do the names of spans and events, and resource attributes.

version: private-1

payloads:
  # Content moves out however small it is.
  min_bytes: 0
  # If the store is down, the content is dropped and its hash and size stay. With `retry` the sender is asked to try
  # again instead, which loses nothing for as long as the sender's queue lasts.
  on_store_error: hash_only
  # Errors and metadata are not content, but they often quote it. Add any key of your own that can.
  always_move:
    - exception.message
    - exception.stacktrace
    - otel.status_description # the message of a span's status
    - error
    - error.message
    - metadata
    - logfire.msg
    - gen_ai.headers
