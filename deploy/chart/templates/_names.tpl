{{/* Each of these two takes (list $ COMPONENT). */}}
{{- define "tierup.selector" -}}
app.kubernetes.io/name: tierup
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tierup.metadata" -}}
{{- $release := (first .).Release -}}
name: {{ eq (last .) "daemon" | ternary $release.Name (printf "%s-%s" $release.Name (last .)) | quote }}
namespace: {{ $release.Namespace | quote }}
labels:
  {{- include "tierup.selector" . | nindent 2 }}
{{- end }}

{{- define "tierup.tlsSecret" -}}
{{ .Values.tls.secretName | default (printf "%s-tls" .Release.Name) }}
{{- end }}

{{- define "tierup.cacheSecret" -}}
{{ .Values.sharedCache.secretName | default (printf "%s-cache" .Release.Name) }}
{{- end }}

{{/* Empty unless the chart runs the shared cache itself. */}}
{{- define "tierup.runsValkey" -}}
{{ if and .Values.sharedCache.enabled (not .Values.sharedCache.url) }}true{{ end }}
{{- end }}
