{{- define "govern.tcp" -}}
[{{ range . }}{protocol: TCP, port: {{ int . }}}, {{ end }}]
{{- end -}}

{{- $network := .Values.networkPolicy }}
{{- if $network.enabled }}
{{- if not (or $network.warehouses $network.egress) }}
{{- fail "Govern could reach nothing; list its sources and its state under networkPolicy.warehouses and .egress" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "govern.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "govern.selector" . }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty list of peers would admit everybody, so it is left out. */}}
  {{- if or $network.sqlClients $network.httpClients }}
  ingress:
    {{- with $network.sqlClients }}
    - from: {{ toJson . }}
      ports: {{ include "govern.tcp" (list 6543) }}
    {{- end }}
    {{- with $network.httpClients }}
    - from: {{ toJson . }}
      ports: {{ include "govern.tcp" (list 8543) }}
    {{- end }}
  {{- end }}
  egress:
    {{- with $network.dns }}
    - to: {{ toJson . }}
      {{- /* A policy sees the pod's own port, which is 5353 where DNS runs without privileges. */}}
      ports: [{{ range list 53 5353 }}{protocol: UDP, port: {{ . }}}, {protocol: TCP, port: {{ . }}}, {{ end }}]
    {{- end }}
    {{- range $network.warehouses }}
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ toJson .namespace }}}}
          podSelector: {matchLabels: {{ toJson .podLabels }}}
      ports: {{ include "govern.tcp" .ports }}
    {{- end }}
    {{- range $network.egress }}
    - to: {{ toJson .to }}
      ports: {{ include "govern.tcp" .ports }}
    {{- end }}
{{- range $name, $warehouse := $network.warehouses }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ printf "%s.%s.%s" $name (include "govern.name" $) $.Release.Namespace | toJson }}
  namespace: {{ toJson .namespace }}
  labels: {{ include "govern.labels" $ }}
  {{- /* Without its policy a warehouse is open to all, so removing Govern must not remove it. */}}
  annotations: {helm.sh/resource-policy: keep}
spec:
  podSelector:
    matchLabels: {{ toJson .podLabels }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ toJson $.Release.Namespace }}}}
          podSelector: {matchLabels: {{ include "govern.selector" $ }}}
      ports: {{ include "govern.tcp" .ports }}
    {{- /* Its own standbys, or Trino's workers. */}}
    - from:
        - podSelector: {matchLabels: {{ toJson .podLabels }}}
    {{- range .alsoAdmit }}
    - from: {{ toJson .from }}
      ports: {{ include "govern.tcp" .ports }}
    {{- end }}
{{- end }}
{{- end }}
