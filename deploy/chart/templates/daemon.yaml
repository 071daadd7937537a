{{- $self := list . "daemon" }}
{{- $daemon := .Values.daemon }}
{{- $cache := .Values.sharedCache }}
{{- if regexMatch "://[^@]*:[^@]+@" $cache.url }}
{{- fail "sharedCache.url must hold no password: put it in the cache's Secret" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tierup.metadata" $self | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  # Clients cache the replicas' addresses for 30 s, so a rollout must not replace them all sooner.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "tierup.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tierup.selector" $self | nindent 8 }}
      {{- with $daemon.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "tierup.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $daemon.drainSeconds 10 }}
      nodeSelector: {{ merge (dict "kubernetes.io/os" "linux" "kubernetes.io/arch" "amd64") $daemon.nodeSelector | toJson }}
      tolerations: {{ toJson $daemon.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "tierup.selector" $self | nindent 14 }}
      containers:
        - name: tierupd
          image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          {{- include "tierup.container" . | nindent 10 }}
          args:
            - --tls-cert=/etc/tierup/tls/tls.crt
            - --tls-key=/etc/tierup/tls/tls.key
            - --tls-ca=/etc/tierup/tls/ca.crt
            - --workers={{ int $daemon.workers }}
            - --worker-memory={{ int $daemon.workerMemoryMiB }}
            - --cache-size={{ int $daemon.cacheSizeMiB }}
            - --drain-timeout={{ int $daemon.drainSeconds }}
            {{- if $cache.enabled }}
            - {{ $cache.url | default (printf "redis://%s-valkey:6379" .Release.Name) | printf "--cache-url=%s" | quote }}
            - --cache-secret=/etc/tierup/cache/secret
            - --cache-password=/etc/tierup/cache/password
            {{- end }}
            {{- range $flag, $value := $daemon.flags }}
            {{- /* toJson, or a million would be 1e+06. */}}
            - {{ kindIs "string" $value | ternary $value (toJson $value) | printf "--%s=%s" $flag | quote }}
            {{- end }}
          env:
            # The volume's own folder is root's and anyone may write to it, which the daemon refuses.
            - {name: TIERUP_CACHE_DIR, value: /var/cache/tierup/daemon}
          ports:
            - {name: grpc, containerPort: 7070}
            - {name: metrics, containerPort: 9090}
          # The kubelet has no client certificate, so it cannot use gRPC's health service.
          startupProbe:
            httpGet: {port: metrics, path: /healthz}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: metrics, path: /healthz}
            periodSeconds: 5
            timeoutSeconds: 3
          # This goes through the threads that serve clients, which /healthz does not.
          livenessProbe:
            exec:
              command: [tierup, status]
            periodSeconds: 20
            timeoutSeconds: 6
          resources: {{ toJson $daemon.resources }}
          volumeMounts:
            - {name: tls, mountPath: /etc/tierup/tls, readOnly: true}
            {{- if $cache.enabled }}
            - {name: cache-secrets, mountPath: /etc/tierup/cache, readOnly: true}
            {{- end }}
            - {name: cache, mountPath: /var/cache/tierup}
            - {name: socket, mountPath: /tmp}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "tierup.tlsSecret" . | quote }}
            defaultMode: 288  # 0440
        {{- if $cache.enabled }}
        - name: cache-secrets
          secret:
            secretName: {{ include "tierup.cacheSecret" . | quote }}
            defaultMode: 288
        {{- end }}
        - name: cache
          # With room for SQLite's log and for failed compiles, since a pod past it is evicted.
          emptyDir: {sizeLimit: {{ add (mul 2 $daemon.cacheSizeMiB) 512 }}Mi}
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
