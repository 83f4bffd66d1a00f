# What this pipeline is for:
#   - every span of an agent arrives, once, however long its run takes;
#   - a run's ordinary spans (HTTP, database) arrive too, if the sampler learns of the run in time;
#   - of all other traffic, 1% arrives.
#
#   dist/otelcol-runfold --config examples/collector/collector.yaml

receivers:
  otlp:
    protocols:
      # OTLP allows requests of 64 MiB, and agents' prompts come near the receiver's own limits.
      grpc:
        endpoint: 127.0.0.1:4317
        max_recv_msg_size_mib: 64
        include_metadata: true
      http:
        endpoint: 127.0.0.1:4318
        max_request_body_size: 67108864
        include_metadata: true

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 2048

  # Put no batch processor in front: it would answer the sender before the payloads are stored.
  runfold:
    plugin: dist/runfold.wasm
    rules: examples/rules.yaml
    store: dist/store # or s3://traces/agents, gs://..., azblob://..., file:///...
    state: dist/state # open runs survive a restart
    # metadata_keys: [x-scope-orgid]

  # A filter drops what matches. These two split the spans between them.
  filter/drop_ordinary:
    trace_conditions:
      - span.attributes["agent.keep"] != true
  filter/drop_agents:
    trace_conditions:
      - span.attributes["agent.keep"] == true

  # It sees the agents' spans so that it learns which traces are runs, but has no say over them.
  tail_sampling:
    decision_wait: 30s # longer than the rules' runs.settle
    decision_cache:
      sampled_cache_size: 100000 # remembers a run long after its spans have left
    policies:
      - name: runs
        type: boolean_attribute
        boolean_attribute: {key: agent.keep, value: true}
      - name: the-rest
        type: probabilistic
        probabilistic: {sampling_percentage: 1}

connectors:
  forward:

exporters:
  # No queue, so a sender is answered only when the backend has its agent spans, and retries if not.
  otlp_grpc/agents:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls: {insecure: true}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
  otlp_grpc/sampled:
    endpoint: ${env:BACKEND:-127.0.0.1:14317}
    tls: {insecure: true}
    sending_queue:
      batch: {}

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, runfold]
      exporters: [forward]
    traces/agents:
      receivers: [forward]
      processors: [filter/drop_ordinary]
      exporters: [otlp_grpc/agents]
    traces/sampled:
      receivers: [forward]
      processors: [tail_sampling, filter/drop_agents]
      exporters: [otlp_grpc/sampled]
