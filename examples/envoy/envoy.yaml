# Envoy with runfold, in front of an OTLP backend. From the repository's root, after `make build`:
#
#     envoy -c examples/envoy/envoy.yaml --concurrency 1
#
# It takes OTLP on 4317 and 4318. It expects the backend on 14317 (gRPC) and 14318 (HTTP), and an S3
# server with a bucket `traces` on 9000. The filter's own settings and the rules are in runfold.yaml.
# docs/envoy.md says what to change for AWS.

node: {id: runfold, cluster: runfold}

admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}

# Makes Prometheus labels of the counters that are split.
stats_config:
  stats_tags:
    - {tag_name: outcome, regex: '^wasmcustom\.runfold\.runs(\.outcome\.(.+))$'}
    - {tag_name: anomaly, regex: '^wasmcustom\.runfold\.anomalies(\.anomaly\.(.+))$'}
    - {tag_name: limit, regex: '^wasmcustom\.runfold\.limits_hit(\.limit\.(.+))$'}

static_resources:
  listeners:
    - name: otlp
      # Either port takes gRPC and HTTP.
      address: {socket_address: {address: 127.0.0.1, port_value: 4317}}
      additional_addresses:
        - address: {socket_address: {address: 127.0.0.1, port_value: 4318}}
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: otlp
                # So that the filter and the backend agree on which requests are traces.
                normalize_path: true
                # Ends the requests that a VM was holding when it trapped.
                stream_idle_timeout: 60s
                # While it has no sound configuration for the filter, Envoy answers 500, which senders
                # do not retry.
                local_reply_config:
                  mappers:
                    - filter: {response_flag_filter: {flags: [NFCF]}}
                      status_code: 503
                route_config:
                  virtual_hosts:
                    - name: otlp
                      domains: ["*"]
                      # The filter needs the whole request: this is max_request_mib and 1 MiB more.
                      # Past Envoy's default of 1 MiB, senders get a 413, which they do not retry.
                      request_body_buffer_limit: 68157440
                      routes:
                        - match: {prefix: /, grpc: {}}
                          route: {cluster: backend_grpc, timeout: 30s}
                        - match: {prefix: /}
                          route: {cluster: backend_http, timeout: 30s}
                http_filters:
                  - name: runfold
                    # Envoy reads the file again whenever a new one is moved into its place. Until it
                    # has a sound one, it passes nothing on.
                    config_discovery:
                      config_source:
                        path_config_source: {path: examples/envoy/runfold.yaml}
                      type_urls: [type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router

  clusters:
    - name: backend_grpc
      load_assignment:
        cluster_name: backend_grpc
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 14317}}}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http2_protocol_options: {}}

    - name: backend_http
      load_assignment:
        cluster_name: backend_http
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 14318}}}

    # No route leads here. The filter calls it, and Envoy signs each call on its way out.
    - name: store
      load_assignment:
        cluster_name: store
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 9000}}}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config: {http_protocol_options: {}}
          common_http_protocol_options: {idle_timeout: 15s}
          http_filters:
            - name: envoy.filters.http.aws_request_signing
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.aws_request_signing.v3.AwsRequestSigning
                service_name: s3
                region: us-east-1
                match_excluded_headers: [{prefix: x-envoy}, {prefix: x-forwarded}]
                credential_provider:
                  inline_credential: {access_key_id: example-key, secret_access_key: example-secret}
            - name: envoy.filters.http.upstream_codec
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.http.upstream_codec.v3.UpstreamCodec
