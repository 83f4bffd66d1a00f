# Stands in front of several runfold Collectors and gives each trace to one of them. It needs the
# load-balancing exporter, which the stock contrib and Kubernetes distributions have.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
        max_recv_msg_size_mib: 64
      http:
        endpoint: 127.0.0.1:4318
        max_request_body_size: 67108864

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      static: # or dns, k8s
        hostnames: [127.0.0.1:24317, 127.0.0.1:24318]
    protocol:
      otlp:
        tls: {insecure: true}
        timeout: 15s # longer than runfold's store_timeout

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [load_balancing]
