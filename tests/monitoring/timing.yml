# For `promtool test rules`: when each alert begins and ends. A value stands for one minute.
rule_files:
  - ../../packaging/prometheus/pk_guard.rules.yml

tests:
  - name: only a server that is up can lack the plugin, and a short absence passes
    interval: 1m
    input_series:
      - { series: 'mysql_up{instance="updated"}', values: 1x30 }
      - { series: 'mysql_global_status_pk_guard_refused{instance="updated"}', values: 0x9 stale }
      - { series: 'mysql_up{instance="down"}', values: 1x9 0x20 }
      - { series: 'mysql_global_status_pk_guard_refused{instance="down"}', values: 0x9 stale }
      - { series: 'mysql_up{instance="reinstalled"}', values: 1x30 }
      - { series: 'mysql_global_status_pk_guard_refused{instance="reinstalled"}', values: 7x9 stale _x2 0x17 }
    alert_rule_test:
      - { alertname: PkGuardNotLoaded, eval_time: 14m }
      - alertname: PkGuardNotLoaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: updated, severity: critical }
            exp_annotations:
              summary: pk_guard is not loaded on updated
              description: >-
                The server is up, but neither guarded nor accelerated. Its error log says why. After an
                update of the server, run pk-guard-check.

  - name: the two modes below ENFORCE are told by name
    interval: 1m
    input_series:
      - { series: 'mysql_global_status_pk_guard_mode_number{instance="a"}', values: 0x15 }
      - { series: 'mysql_global_status_pk_guard_mode_number{instance="b"}', values: 1x15 }
      - { series: 'mysql_global_status_pk_guard_mode_number{instance="c"}', values: 2x15 }
      - { series: 'mysql_global_status_pk_guard_mode_number{instance="d"}', values: 3x15 }
    alert_rule_test:
      - { alertname: PkGuardNotEnforcing, eval_time: 14m }
      - alertname: PkGuardNotEnforcing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: pk_guard lets tables without a primary key be created on a
              description: pk_guard_mode is OFF. Set it to ENFORCE or GENERATE, in an option file too.
          - exp_labels: { instance: b, severity: warning }
            exp_annotations:
              summary: pk_guard lets tables without a primary key be created on b
              description: pk_guard_mode is WARN. Set it to ENFORCE or GENERATE, in an option file too.

  - name: an error is told for an hour, also one from before the first scrape
    interval: 1m
    input_series:
      - { series: 'mysql_global_status_pk_guard_panics{instance="a"}', values: 1x200 }
      - { series: 'mysql_global_status_pk_guard_panics{instance="b"}', values: 0x99 1x100 }
      - { series: 'mysql_global_status_pk_guard_index_disk_errors{instance="a"}', values: 1x200 }
      - { series: 'mysql_global_status_pk_guard_index_disk_errors{instance="b"}', values: 0x99 1x100 }
    promql_expr_test:
      - expr: &firing count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{instance="a"}', value: 2 }]
      - expr: *firing
        eval_time: 130m
        exp_samples: [{ labels: '{instance="b"}', value: 2 }]
      - { expr: *firing, eval_time: 170m }

  - name: a pause, a burst of scans and a short wait pass, but slow scans that go on do not
    interval: 1m
    input_series:
      - { series: 'mysql_global_status_pk_guard_accelerator_running{instance="brief"}', values: 1x27 0 0 1x30 }
      - { series: 'mysql_global_status_pk_guard_fallback_scans{instance="brief"}', values: 0x4 50 100x50 }
      - { series: 'mysql_global_status_pk_guard_barrier_wait_seconds{instance="brief"}', values: 0+60x10 0x50 }
      - { series: 'mysql_global_status_pk_guard_fallback_scans{instance="slow"}', values: 0x9 1x9 2x9 3x9 4x9 }
    promql_expr_test:
      - expr: count by (alertname, instance) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 45m
        exp_samples: [{ labels: '{alertname="PkGuardApplierScans", instance="slow"}', value: 1 }]
