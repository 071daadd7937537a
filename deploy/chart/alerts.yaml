# Prometheus's rules for tierupd. None of these faults changes a program's output: each leaves some
# programs interpreted, or makes their code late.
groups:
  - name: tierup
    rules:
      - alert: TierupReplicaDown
        expr: up == 0 and on (job, instance) last_over_time(tierup_clients[7d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or frozen."
      - alert: TierupCertificateExpiresSoon
        expr: 0 < tierup_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The certificate of {{ $labels.instance }}, or its authority, expires in
            {{ $value | humanizeDuration }}. Renew its files. No restart is needed.
      - alert: TierupCertificateExpired
        expr: tierup_certificate_expiry_timestamp_seconds <= time()
        labels: {severity: critical}
        annotations:
          summary: No client can connect to {{ $labels.instance }} until its files are renewed.
      - alert: TierupCertificateFilesUnusable
        expr: tierup_certificate_files_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps its old certificate. `tierup status` says why."
      - alert: TierupClientCertificatesRefused
        expr: increase(tierup_refused_handshakes_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} refuses clients whose certificate is missing, out of date or from
            another authority. Each program names its own on standard error.
      - alert: TierupSharedCacheDown
        expr: tierup_cache_shared_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use the shared cache. `tierup status` says why."
      - alert: TierupSharedCacheSlow
        expr: tierup_cache_shared_slow == 1 or increase(tierup_cache_shared_timeouts_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The shared cache delays the compiles of {{ $labels.instance }}.
      - alert: TierupCacheFileUnusable
        expr: tierup_cache_disk_up == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps code in memory only. `tierup status` says why."
      - alert: TierupTenantTurnedAway
        expr: >-
          increase(tierup_tenant_deferred_total[5m])
          + increase(tierup_tenant_refused_sessions_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} turns away requests or sessions of {{ $labels.tenant }}. Its log
            names the limit or the quota.
      - alert: TierupTenantStalled
        expr: tierup_tenant_waiting > 0 unless increase(tierup_tenant_wait_seconds_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Requests of {{ $labels.tenant }} wait on {{ $labels.instance }}, and none is answered.
