apiVersion: v1
kind: Service
metadata:
  {{- include "govern.metadata" . | nindent 2 }}
  annotations: {{ toJson (default dict .Values.service.annotations) }}
spec:
  type: {{ .Values.service.type }}
  {{- /* A cancel request comes on a new connection, and must reach the replica that runs the statement. */}}
  sessionAffinity: ClientIP
  {{- if ne .Values.service.type "ClusterIP" }}
  {{- /* Keeps the client's address, for the audit log, the login throttle and the network policy. */}}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{ include "govern.selector" . }}
  ports:
    - {name: sql, port: {{ int .Values.service.sqlPort }}, targetPort: sql}
    - {name: https, port: {{ int .Values.service.httpPort }}, targetPort: https}
