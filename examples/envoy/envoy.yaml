# An Envoy that already serves a web site, with Outrigger added. Each marked part is one list of
#
#   outrigger render envoy --pieces --module /etc/envoy/outrigger.wasm
#
# appended to the list of the same name. Nothing else has changed.
admin:
  address: {socket_address: {address: 127.0.0.1, port_value: 9901}}
bootstrap_extensions:
  # >>> bootstrap_extensions
  - name: envoy.bootstrap.internal_listener
    typed_config:
      '@type': type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener
  # <<<
stats_config:
  stats_tags:
    - {tag_name: site, fixed_value: shop}
    # >>> stats_config.stats_tags
    - regex: (route=\.=(.*?);\.;)
      tag_name: route
    - regex: (result=\.=(.*?);\.;)
      tag_name: result
    - regex: (target=\.=(.*?);\.;)
      tag_name: target
    - regex: (class=\.=(.*?);\.;)
      tag_name: class
    - regex: (kind=\.=(.*?);\.;)
      tag_name: kind
    # <<<
static_resources:
  listeners:
    - name: web
      address: {socket_address: {address: 127.0.0.1, port_value: 8080}}
      filter_chains:
        - filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: web
                route_config:
                  virtual_hosts:
                    - {name: web, domains: ["*"], routes: [{match: {prefix: /}, route: {cluster: web}}]}
                http_filters:
                  - name: router
                    typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
    # >>> static_resources.listeners
    - address:
        socket_address:
          address: 127.0.0.1
          port_value: 8787
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                common_http_protocol_options:
                  max_headers_count: 500
                delayed_close_timeout: 0s
                early_header_mutation_extensions:
                  - name: ignore_envoy_headers
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.http.early_header_mutation.header_mutation.v3.HeaderMutation
                      mutations:
                        - remove_on_match:
                            key_matcher:
                              prefix: x-envoy-
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      dynamic_stats: false
                      suppress_envoy_headers: true
                merge_slashes: true
                normalize_path: true
                preserve_external_request_id: true
                route_config:
                  name: outrigger_calls
                  virtual_hosts:
                    - domains:
                        - '*'
                      include_request_attempt_count: true
                      name: outrigger_calls
                      routes:
                        - match:
                            prefix: /
                          request_body_buffer_limit: 37748736
                          request_headers_to_add:
                            - append_action: OVERWRITE_IF_EXISTS_OR_ADD
                              header:
                                key: x-outrigger-call
                                value: '%UNIQUE_ID%'
                          request_headers_to_remove:
                            - x-outrigger-cluster
                            - x-outrigger-retry
                          response_headers_to_remove:
                            - x-outrigger-retry
                          route:
                            cluster: outrigger_attempts
                            idle_timeout: 0s
                            retry_policy:
                              num_retries: 6
                              retriable_headers:
                                - name: x-outrigger-retry
                                  present_match: true
                              retry_back_off:
                                base_interval: 0.001s
                                max_interval: 0.001s
                              retry_on: retriable-headers
                            timeout: 0s
                server_header_transformation: PASS_THROUGH
                stat_prefix: outrigger_calls
                stream_idle_timeout: 0s
                upgrade_configs:
                  - upgrade_type: websocket
      name: outrigger_calls
    - filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                '@type': type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                codec_type: HTTP1
                common_http_protocol_options:
                  idle_timeout: 0s
                  max_headers_count: 1000
                delayed_close_timeout: 0.02s
                generate_request_id: false
                http_filters:
                  - name: outrigger
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm
                      config:
                        allow_on_headers_stop_iteration: true
                        configuration:
                          '@type': type.googleapis.com/google.protobuf.StringValue
                          value: '{"Providers":[{"Name":"large","Cluster":"outrigger-provider-127_0_0_1-c1b7c8e5","Host":"127.0.0.1:8001","Bases":[{"API":"openai","Path":"/v1"}]},{"Name":"small","Cluster":"outrigger-provider-127_0_0_1-497ef105","Host":"127.0.0.1:8002","Bases":[{"API":"openai","Path":"/v1"}]}],"Routes":[{"Name":"*","Stages":[[{"Provider":0,"Weight":1}],[{"Provider":1,"Model":"qwen3-8b","Weight":1}]],"Policy":{"Retry":{"MaxAttempts":4,"Base":500000000,"Max":30000000000,"Patience":2000000000,"MaxWait":60000000000},"Timeouts":{"FirstToken":240000000000,"Attempt":600000000000,"Total":900000000000,"Idle":300000000000},"Breaker":{"Threshold":5,"Reset":30000000000},"FallbackOn":254}}],"Policy":{"Retry":{"MaxAttempts":4,"Base":500000000,"Max":30000000000,"Patience":2000000000,"MaxWait":60000000000},"Timeouts":{"FirstToken":240000000000,"Attempt":600000000000,"Total":900000000000,"Idle":300000000000},"Breaker":{"Threshold":5,"Reset":30000000000},"FallbackOn":254},"Access":{"LocalOnly":true},"MaxBody":33554432,"MaxBuffered":536870912}'
                        failure_policy: FAIL_RELOAD
                        name: outrigger
                        reload_config:
                          backoff:
                            base_interval: 0.01s
                        vm_config:
                          code:
                            local:
                              filename: /etc/envoy/outrigger.wasm
                          runtime: envoy.wasm.runtime.v8
                          vm_id: outrigger
                  - name: envoy.filters.http.router
                    typed_config:
                      '@type': type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
                      dynamic_stats: false
                      suppress_envoy_headers: true
                local_reply_config:
                  mappers:
                    - filter:
                        response_flag_filter:
                          flags:
                            - UC
                            - UR
                            - UPE
                            - LR
                            - SI
                      headers_to_add:
                        - append_action: OVERWRITE_IF_EXISTS_OR_ADD
                          header:
                            key: x-outrigger-retry
                            value: "1"
                max_request_headers_kb: 96
                route_config:
                  name: outrigger_attempts
                  request_headers_to_remove:
                    - x-outrigger-cluster
                    - x-outrigger-call
                    - x-envoy-attempt-count
                    - x-forwarded-proto
                  virtual_hosts:
                    - domains:
                        - '*'
                      name: outrigger_attempts
                      routes:
                        - match:
                            headers:
                              - name: upgrade
                                present_match: true
                            prefix: /
                          request_body_buffer_limit: 71303168
                          route:
                            cluster_header: x-outrigger-cluster
                            idle_timeout: 0s
                            timeout: 0s
                        - match:
                            prefix: /
                          request_body_buffer_limit: 71303168
                          route:
                            cluster_header: x-outrigger-cluster
                            idle_timeout: 1320s
                            timeout: 0s
                server_header_transformation: PASS_THROUGH
                stat_prefix: outrigger_attempts
                stream_idle_timeout: 0s
                upgrade_configs:
                  - upgrade_type: websocket
      internal_listener: {}
      name: outrigger_attempts
    # <<<
  clusters:
    - name: web
      load_assignment:
        cluster_name: web
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 3000}}}
    # >>> static_resources.clusters
    - circuit_breakers:
        thresholds:
          - max_connections: 1000000
            max_pending_requests: 1000000
            max_requests: 1000000
            max_retries: 1000000
      load_assignment:
        cluster_name: outrigger_attempts
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    envoy_internal_address:
                      server_listener_name: outrigger_attempts
      name: outrigger_attempts
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options:
            idle_timeout: 55s
            max_headers_count: 1000
          explicit_http_config:
            http_protocol_options: {}
    - circuit_breakers:
        thresholds:
          - max_connections: 1000000
            max_pending_requests: 1000000
            max_requests: 1000000
            max_retries: 1000000
      connect_timeout: 5s
      load_assignment:
        cluster_name: outrigger-provider-127_0_0_1-c1b7c8e5
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address:
                      address: 127.0.0.1
                      port_value: 8001
      name: outrigger-provider-127_0_0_1-c1b7c8e5
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options:
            idle_timeout: 55s
            max_headers_count: 500
          explicit_http_config:
            http_protocol_options: {}
      upstream_connection_options:
        tcp_keepalive:
          keepalive_interval: 10
          keepalive_probes: 6
          keepalive_time: 30
    - circuit_breakers:
        thresholds:
          - max_connections: 1000000
            max_pending_requests: 1000000
            max_requests: 1000000
            max_retries: 1000000
      connect_timeout: 5s
      load_assignment:
        cluster_name: outrigger-provider-127_0_0_1-497ef105
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address:
                    socket_address:
                      address: 127.0.0.1
                      port_value: 8002
      name: outrigger-provider-127_0_0_1-497ef105
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          '@type': type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
          common_http_protocol_options:
            idle_timeout: 55s
            max_headers_count: 500
          explicit_http_config:
            http_protocol_options: {}
      upstream_connection_options:
        tcp_keepalive:
          keepalive_interval: 10
          keepalive_probes: 6
          keepalive_time: 30
    # <<<
