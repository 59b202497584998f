# Prometheus alert rules for Silt. Scrape each pipeline's processes under a job of their own.
groups:
  - name: silt
    rules:
      - alert: SiltRescueRateRising
        expr: |
          sum by (job) (rate(silt_rows_rescued_total[15m])) / sum by (job) (rate(silt_rows_total[15m])) > 0.01
          unless
          sum by (job) (rate(silt_rows_rescued_total[15m])) / sum by (job) (rate(silt_rows_total[15m]))
            <= 2 * sum by (job) (rate(silt_rows_rescued_total[1d] offset 1h)) / sum by (job) (rate(silt_rows_total[1d] offset 1h))
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: over 1% of new rows have rescued data, and over twice the share of the day before"
          description: "silt rescued TABLE --since 1h names the columns and the command that mends them."

      - alert: SiltNewSchemaVersion
        expr: max by (job) (silt_schema_version) > max by (job) (max_over_time(silt_schema_version[1h] offset 30m))
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.job }}: the schema has changed"
          description: "silt schema TABLE --history shows the change and the file behind it."

      - alert: SiltExpectationBroken
        expr: sum by (job, name, action) (increase(silt_expectation_failed_rows_total[1h])) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.job }}: rows broke the expectation {{ $labels.name }} in the last hour"
          description: "silt status TABLE --since 1h counts them, and silt files TABLE names their files."

      - alert: SiltFilesFailing
        expr: sum by (job) (increase(silt_files_failed_total[1h])) >= 3
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: several files could not be read in the last hour"
          description: "silt files TABLE --state failed gives the reasons."

      - alert: SiltStuck
        expr: max by (job) (max_over_time(silt_stuck_files[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: a file is held back by FAILFAST, failOnNewColumns or another option"
          description: "silt status TABLE names the file and what to do."

      - alert: SiltMessagesLeft
        expr: sum by (job) (increase(silt_messages_left_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: a worker gets messages for another table, pipeline or source"
          description: "Its log says what differs from the notifier."

      - alert: SiltRepeatedErrors
        expr: |
          sum by (job) (increase(silt_errors_total[5m])) > 0
          or sum by (job) (increase(silt_files_deferred_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }}: a store or a queue has been failing for 15 minutes"
          description: "Silt keeps trying and loses nothing. Its log has the error."

      - alert: SiltStalled
        expr: |
          (
            sum by (job) (silt_held_files) > 0
            or sum by (job) (silt_queue_messages) > 0
            or sum by (job) (silt_outstanding_files) > 0
          )
          unless sum by (job) (increase(silt_commits_total[10m])) > 0
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }}: files are waiting and nothing is being committed"
          description: "Check that workers are running, and their /readyz."
