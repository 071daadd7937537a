{{- if .Values.monitoring.dashboard -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tierup.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  tierup.json: |
    {{- .Files.Get "dashboards/tierup.json" | nindent 4 }}
{{- end }}
