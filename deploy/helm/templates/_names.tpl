{{- define "govern.name" -}}
{{- contains "govern" .Release.Name | ternary .Release.Name (printf "%s-govern" .Release.Name) | replace "." "-" -}}
{{- end -}}

{{- define "govern.selector" -}}
{{- dict "app.kubernetes.io/name" "govern" "app.kubernetes.io/instance" .Release.Name | toJson -}}
{{- end -}}

{{- define "govern.labels" -}}
{{- $more := dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service -}}
{{- merge $more (include "govern.selector" . | fromJson) | toJson -}}
{{- end -}}

{{- define "govern.metadata" -}}
name: {{ include "govern.name" . | toJson }}
namespace: {{ toJson .Release.Namespace }}
labels: {{ include "govern.labels" . }}
{{- end -}}
