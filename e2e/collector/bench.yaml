# The benchmarks add the addresses, the transform's statements and the pipeline's processors.
# Nothing is compressed: that would add the same cost to both sides and flatter the ratios.

receivers:
  otlp:
    protocols:
      grpc:
        max_recv_msg_size_mib: 64

processors:
  runfold:
    plugin: dist/runfold.wasm
    rules: e2e/collector/bench-rules.yaml
    store: discard://
  groupbytrace:
    wait_duration: 1s

exporters:
  otlp_grpc:
    tls: {insecure: true}
    compression: none
    timeout: 1m
    sending_queue: {block_on_overflow: true}

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp_grpc]
