apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "govern.metadata" . | nindent 2 }}
data:
  govern.yaml: |
    {{- include "govern.config" . | nindent 4 }}
