# The filter that envoy.yaml loads. To change it while Envoy runs, edit a copy and `mv` it over this
# file. Open runs carry over, and a copy with a fault is logged and ignored.

resources:
  - "@type": type.googleapis.com/envoy.config.core.v3.TypedExtensionConfig
    name: runfold
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
      config:
        name: runfold
        # After a trap, answer 503 and start a new VM. FAIL_OPEN would let payloads through.
        failure_policy: FAIL_RELOAD
        # Without this, every trace request hangs.
        allow_on_headers_stop_iteration: true
        vm_config:
          vm_id: runfold
          runtime: envoy.wasm.runtime.v8
          code: {local: {filename: dist/runfold-envoy.wasm}}
        configuration:
          "@type": type.googleapis.com/google.protobuf.Struct
          value:
            store:
              url: s3://traces/agents
              cluster: store
              authority: 127.0.0.1:9000
            # Where roots and summaries go. They leave after their request has been answered.
            upstream:
              cluster: backend_http
              authority: 127.0.0.1:14318
              protocol: http/protobuf
            # Headers that keep tenants apart, and that a tenant's roots and summaries carry.
            metadata_keys: [x-scope-orgid]
            # What a rules file holds; see docs/rules.md.
            rules:
              version: example
              payloads:
                keep_percent: 10
                on_store_error: retry
              anomalies:
                max_cost_usd: 0.5
