{{- if .Values.monitoring.podMonitor -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "tierup.metadata" (list . "daemon") | nindent 2 }}
    {{- range $name, $value := .Values.monitoring.podMonitorLabels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "tierup.selector" (list . "daemon") | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
{{- end }}
