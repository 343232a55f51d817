# For `promtool test rules`: a healthy server raises nothing, and each fault raises its own alert.
rule_files: [../../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tickwire",instance="good"}', values: 1x30}
      - {series: 'tickwire_ticks_total{instance="good"}', values: 0+3600x30}
      - {series: 'tickwire_late_ticks_total{instance="good"}', values: 0+10x30}
      - {series: 'tickwire_paused{instance="good"}', values: 0x30}
      - {series: 'tickwire_save_failures_total{instance="good"}', values: 0x30}
      - {series: 'tickwire_save_age_seconds{instance="good"}', values: 0+60x30}
      - {series: 'tickwire_save_interval_seconds{instance="good"}', values: 0x30}
      - {series: 'tickwire_recording_age_seconds{instance="good"}', values: 1x30}
      - {series: 'tickwire_clients{instance="good",state="playing"}', values: 5x30}
      - {series: 'tickwire_clients{instance="good",state="pending"}', values: 50x30}
      - {series: 'tickwire_max_clients{instance="good"}', values: 10x30}

      - {series: 'up{job="tickwire",instance="bad"}', values: 0x30}
      - {series: 'tickwire_ticks_total{instance="bad"}', values: 9 1 9 1 9 1+3600x25}
      - {series: 'tickwire_late_ticks_total{instance="bad"}', values: 0+900x30}
      - {series: 'tickwire_paused{instance="bad"}', values: 0x30}
      - {series: 'tickwire_save_failures_total{instance="bad"}', values: 0+1x30}
      - {series: 'tickwire_save_age_seconds{instance="bad"}', values: 0+60x30}
      - {series: 'tickwire_save_interval_seconds{instance="bad"}', values: 60x30}
      - {series: 'tickwire_recording_failures_total{instance="bad"}', values: 0x20 1x9}
      - {series: 'tickwire_recording_age_seconds{instance="bad"}', values: 0+60x30}
      - {series: 'tickwire_clients{instance="bad",state="playing"}', values: 8x30}
      - {series: 'tickwire_clients{instance="bad",state="away"}', values: 2x30}
      - {series: 'tickwire_max_clients{instance="bad"}', values: 10x30}
      - {series: 'tickwire_round_trip_seconds_bucket{instance="bad",le="0.268435456"}', values: 0x30}
      - {series: 'tickwire_round_trip_seconds_bucket{instance="bad",le="0.536870912"}', values: 0+60x30}
      - {series: 'tickwire_round_trip_seconds_bucket{instance="bad",le="+Inf"}', values: 0+60x30}
      - {series: 'tickwire_datagrams_lost_total{instance="bad"}', values: 0+30x30}
      - {series: 'tickwire_datagrams_acked_total{instance="bad"}', values: 0+70x30}
      - {series: 'tickwire_rcon_wrong_passwords_total{instance="bad"}', values: 0+30x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 28m
        exp_samples: [{labels: '{instance="bad"}', value: 11}]

  - interval: 1h
    input_series:
      - {series: 'tickwire_resident_memory_bytes{instance="level"}', values: 100x60}
      - {series: 'tickwire_resident_memory_bytes{instance="leaking"}', values: 100x47 300x12}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="TickwireMemoryGrowing"})
        eval_time: 50h
        exp_samples: [{labels: '{instance="leaking"}', value: 1}]
