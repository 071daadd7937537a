{{- if .Values.monitoring.alerts -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "tierup.metadata" (list . "alerts") | nindent 2 }}
    {{- range $name, $value := .Values.monitoring.alertLabels }}
    {{ $name }}: {{ quote $value }}
    {{- end }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
