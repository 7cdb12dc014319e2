# Prometheus alerts for pk_guard, on the metrics of mysqld_exporter's default collectors.
# docs/monitoring.md tells what to do about each. They take every scraped server to need the plugin.
groups:
  - name: pk_guard
    rules:
      # Without the plugin its metrics are gone too, so no other rule would fire.
      - alert: PkGuardNotLoaded
        expr: mysql_up == 1 unless mysql_global_status_pk_guard_refused
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "pk_guard is not loaded on {{ $labels.instance }}"
          description: >-
            The server is up, but neither guarded nor accelerated. Its error log says why. After an
            update of the server, run pk-guard-check.

      - alert: PkGuardNotEnforcing
        expr: mysql_global_status_pk_guard_mode_number < 2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "pk_guard lets tables without a primary key be created on {{ $labels.instance }}"
          description: >-
            pk_guard_mode is {{ if eq $value 0.0 }}OFF{{ else }}WARN{{ end }}. Set it to ENFORCE or
            GENERATE, in an option file too.

      # The pause after an internal error or a lack of memory lasts only a minute.
      - alert: PkGuardAcceleratorOff
        expr: mysql_global_status_pk_guard_accelerator_running == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pk_guard's accelerator is not running on {{ $labels.instance }}"
          description: >-
            Either pk_guard_accelerate is OFF, or the accelerator keeps pausing and the error log
            says why.

      # increase() cannot see what happened before the first scrape, hence the second line.
      - alert: PkGuardInternalError
        expr: >-
          increase(mysql_global_status_pk_guard_panics[1h]) > 0
          or (mysql_global_status_pk_guard_panics > 0 unless mysql_global_status_pk_guard_panics offset 1h)
        labels:
          severity: warning
        annotations:
          summary: "pk_guard had an internal error on {{ $labels.instance }}"
          description: The error log has the details. Please report them.

      - alert: PkGuardTableOverBudget
        expr: mysql_global_status_pk_guard_tables_over_budget > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "pk_guard has no room for an index on {{ $labels.instance }}"
          description: >-
            Each row event costs a scan of the table, which information_schema.PK_GUARD_INDEXES
            names. Raise pk_guard_index_disk or pk_guard_index_memory.

      - alert: PkGuardIndexFileFailed
        expr: >-
          increase(mysql_global_status_pk_guard_index_disk_errors[1h]) > 0
          or (mysql_global_status_pk_guard_index_disk_errors > 0 unless mysql_global_status_pk_guard_index_disk_errors offset 1h)
        labels:
          severity: warning
        annotations:
          summary: "pk_guard's index file has failed on {{ $labels.instance }}"
          description: >-
            No row is affected, but large tables are slow until the disk works. The error log names
            the cause.

      # The window is long because one scan of a large table takes minutes. A short burst passes.
      - alert: PkGuardApplierScans
        expr: increase(mysql_global_status_pk_guard_fallback_scans[15m]) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "The replica {{ $labels.instance }} keeps scanning tables for rows"
          description: >-
            The status variables Pk_guard_fallback_scans_% tell the cause, and
            information_schema.PK_GUARD_INDEXES the table.

      - alert: PkGuardBarrierWaiting
        expr: mysql_global_status_pk_guard_barrier_wait_seconds > 600
        labels:
          severity: critical
        annotations:
          summary: "Replication on {{ $labels.instance }} waits for a shard's DDL"
          description: >-
            information_schema.PK_GUARD_BARRIERS names the statement, and the channels that have not
            brought it.

      - alert: PkGuardKeylessTableAppeared
        expr: increase(mysql_global_status_pk_guard_warned[1h]) > 0
        labels:
          severity: info
        annotations:
          summary: "A statement has left a table without a primary key on {{ $labels.instance }}"
          description: information_schema.PK_GUARD_VERDICTS names the table and the account.
