{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tierup.metadata" (list . "daemon") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tierup.selector" (list . "daemon") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would admit everyone, so it is left out. */}}
  ingress:
    {{- with $policy.clients }}
    - from: {{ toJson . }}
      ports: [{port: 7070}]
    {{- end }}
    {{- with $policy.scrapers }}
    - from: {{ toJson . }}
      ports: [{port: 9090}]
    {{- end }}
  {{- if .Values.sharedCache.enabled }}
  egress:
    # To any address, since clusters differ in where their DNS is.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if include "tierup.runsValkey" . }}
    - to:
        - podSelector:
            matchLabels:
              {{- include "tierup.selector" (list . "valkey") | nindent 14 }}
      ports: [{port: 6379}]
    {{- else if $policy.cache }}
    - to: {{ toJson $policy.cache }}
    {{- else }}
    {{- fail "with sharedCache.url, set networkPolicy.cache to where that server is" }}
    {{- end }}
  {{- end }}
{{- if include "tierup.runsValkey" . }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tierup.metadata" (list . "valkey") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "tierup.selector" (list . "valkey") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "tierup.selector" (list . "daemon") | nindent 14 }}
      ports: [{port: 6379}]
{{- end }}
{{- end }}
