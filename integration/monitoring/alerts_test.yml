rule_files:
  - ../../deploy/alerts.yml
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'silt_rows_total{job="drifting"}', values: 0+1000x240}
      - {series: 'silt_rows_rescued_total{job="drifting"}', values: 0x180 100+100x59}
      - {series: 'silt_schema_version{job="drifting"}', values: 1x200 2x39}
      - {series: 'silt_files_failed_total{job="drifting"}', values: 0x200 1+1x39}
      - {series: 'silt_expectation_failed_rows_total{job="drifting",name="positive",action="drop"}', values: 0x200 5x39}
      - {series: 'silt_errors_total{job="down",stage="batch"}', values: 0x180 4+4x59}
      - {series: 'silt_held_files{job="down"}', values: 5x240}
      - {series: 'silt_commits_total{job="down"}', values: 0+1x180 180x59}
      - {series: 'silt_outstanding_files{job="purged"}', values: 0x190 12x49}
      - {series: 'silt_stuck_files{job="strict"}', values: 0x210 1 _x5 1}
      - {series: 'silt_messages_left_total{job="mistyped"}', values: 0x210 1+1x29}
      # Neither a steady rescue rate, one passing error nor an idle pipeline is news.
      - {series: 'silt_rows_total{job="steady"}', values: 0+1000x240}
      - {series: 'silt_rows_rescued_total{job="steady"}', values: 0+100x240}
      - {series: 'silt_expectation_failed_rows_total{job="steady",name="positive",action="drop"}', values: 5x240}
      - {series: 'silt_schema_version{job="steady"}', values: 3x240}
      - {series: 'silt_errors_total{job="steady",stage="batch"}', values: 0x210 1x29}
      - {series: 'silt_held_files{job="idle"}', values: 0x240}
      - {series: 'silt_commits_total{job="idle"}', values: 7x240}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 170m
        exp_samples: []
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 220m
        exp_samples:
          - {labels: '{alertname="SiltRescueRateRising",job="drifting"}', value: 1}
          - {labels: '{alertname="SiltNewSchemaVersion",job="drifting"}', value: 1}
          - {labels: '{alertname="SiltExpectationBroken",job="drifting"}', value: 1}
          - {labels: '{alertname="SiltFilesFailing",job="drifting"}', value: 1}
          - {labels: '{alertname="SiltRepeatedErrors",job="down"}', value: 1}
          - {labels: '{alertname="SiltStalled",job="down"}', value: 1}
          - {labels: '{alertname="SiltStalled",job="purged"}', value: 1}
          - {labels: '{alertname="SiltStuck",job="strict"}', value: 1}
          - {labels: '{alertname="SiltMessagesLeft",job="mistyped"}', value: 1}
