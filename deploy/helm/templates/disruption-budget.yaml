apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "govern.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "govern.selector" . }}
