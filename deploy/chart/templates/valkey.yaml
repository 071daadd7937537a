{{- if include "tierup.runsValkey" . }}
{{- $self := list . "valkey" }}
{{- $valkey := .Values.sharedCache.valkey -}}
# One pod and no disk: to lose it costs only compiles.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tierup.metadata" $self | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "tierup.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tierup.selector" $self | nindent 8 }}
    spec:
      {{- include "tierup.pod" . | nindent 6 }}
      containers:
        - name: valkey
          image: {{ quote $valkey.image }}
          {{- include "tierup.container" . | nindent 10 }}
          command:
            - sh
            - -ec
            - >-
              password=$(cat /etc/tierup/cache/password);
              exec valkey-server --bind 0.0.0.0 -:: --port 6379 --requirepass "$password"
              --save "" --maxmemory {{ int $valkey.memoryMiB }}mb --maxmemory-policy allkeys-lru
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 20
          {{- /* --maxmemory counts neither fragmentation nor the program. */}}
          {{- $memory := add (div (mul 5 $valkey.memoryMiB) 4) 64 }}
          resources:
            requests: {cpu: 100m, memory: {{ $memory }}Mi}
            limits: {memory: {{ $memory }}Mi}
          volumeMounts:
            - {name: password, mountPath: /etc/tierup/cache, readOnly: true}
      volumes:
        - name: password
          secret:
            secretName: {{ include "tierup.cacheSecret" . | quote }}
            defaultMode: 288  # 0440
            # Not `secret`, with which Valkey could forge code.
            items: [{key: password, path: password}]
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tierup.metadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "tierup.selector" $self | nindent 4 }}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
{{- end }}
