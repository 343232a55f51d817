# Prometheus alert rules for any server on tw_ops_main. They expect a scrape job named tickwire.
groups:
  - name: tickwire
    rules:
      - alert: TickwireDown
        expr: up{job="tickwire"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is down, or its ticks have stopped"}

      - alert: TickwireRestarting
        expr: resets(tickwire_ticks_total[30m]) >= 3
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps restarting"}

      - alert: TickwireOverloaded
        expr: rate(tickwire_late_ticks_total[5m]) > 0.05 * rate(tickwire_ticks_total[5m]) and tickwire_paused == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of the ticks of {{ $labels.instance }} are late"}

      - alert: TickwireSaveFailing
        expr: increase(tickwire_save_failures_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot save its world"}

      - alert: TickwireSaveStale
        expr: tickwire_save_age_seconds > 3 * (tickwire_save_interval_seconds > 0) + 60
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has missed several saves"}

      - alert: TickwireRecordingFailing
        expr: increase(tickwire_recording_failures_total[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has lost part of a recording"}

      - alert: TickwireRecordingStale
        expr: tickwire_recording_age_seconds > 60
        labels: {severity: warning}
        annotations: {summary: "The recording of {{ $labels.instance }} has stopped growing"}

      - alert: TickwireFull
        expr: sum without (state) (tickwire_clients{state!="pending"}) >= 0.9 * tickwire_max_clients
        for: 15m
        labels: {severity: info}
        annotations: {summary: "{{ $labels.instance }} is nearly full"}

      - alert: TickwireHighRoundTrip
        expr: histogram_quantile(0.5, rate(tickwire_round_trip_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The median RTT to {{ $labels.instance }} is over 250 ms"}

      - alert: TickwirePacketLoss
        expr: >-
          rate(tickwire_datagrams_lost_total[5m])
          > 0.1 * (rate(tickwire_datagrams_lost_total[5m]) + rate(tickwire_datagrams_acked_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 10% of the snapshot datagrams of {{ $labels.instance }} are lost"}

      - alert: TickwireMemoryGrowing
        expr: tickwire_resident_memory_bytes > 2 * max_over_time(tickwire_resident_memory_bytes[1d] offset 1d)
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} holds twice the memory of the day before's peak"}

      - alert: TickwireRconGuessing
        expr: increase(tickwire_rcon_wrong_passwords_total[10m]) > 20
        labels: {severity: warning}
        annotations: {summary: "Somebody is guessing the RCON password of {{ $labels.instance }}"}
