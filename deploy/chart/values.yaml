image:
  # Required: where you pushed the image of deploy/Dockerfile.
  repository: ""
  # The chart's appVersion if empty. Replicas share code only if they are the same build.
  tag: ""
  pullSecrets: []

tls:
  # A Secret with tls.crt, tls.key and ca.crt. RELEASE-tls if empty.
  secretName: ""

daemon:
  # Compiles at once. The daemon's own default counts the node's cores, not the pod's share.
  workers: 2
  workerMemoryMiB: 512
  cacheSizeMiB: 512
  drainSeconds: 10
  # More flags of tierupd, without their dashes.
  flags:
    log-format: json
    max-connection-age: 300
  resources:
    requests: {cpu: "1", memory: 384Mi}
    # Room for LLVM's workers at their limit, with the spare one, and the other tiers' as usual.
    # No CPU limit, since throttling would delay cache hits.
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

# Used only without autoscaling.
replicas: 2

autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 8
  # Of the CPU request.
  cpuPercent: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

sharedCache:
  enabled: true
  # A Secret with `secret`, which seals the entries, and `password`. RELEASE-cache if empty.
  secretName: ""
  # Your own Redis or Valkey, as --cache-url takes it, with no password. The chart runs one if empty.
  # For rediss://, add ca.crt to that Secret, and set daemon.flags.cache-ca=/etc/tierup/cache/ca.crt.
  url: ""
  valkey:
    image: valkey/valkey:9.1
    memoryMiB: 256

# Each list holds peers of a NetworkPolicy. An empty one admits nobody.
networkPolicy:
  enabled: true
  # Who may connect to the daemon.
  clients:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {tierup-client: "true"}
  # Who may read the metrics, which have no authentication.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Where sharedCache.url is.
  cache: []

monitoring:
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: true
  # Needs the Prometheus Operator.
  podMonitor: false
  podMonitorLabels: {}
  # A PrometheusRule with the rules of alerts.yaml, which needs it too.
  alerts: false
  alertLabels: {}
