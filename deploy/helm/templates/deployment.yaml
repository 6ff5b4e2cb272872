{{- $git := .Values.policies.git }}
{{- $image := .Values.image }}
{{- $shutdown := .Values.shutdown -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "govern.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: {{ .Values.strategy }}
    {{- if eq .Values.strategy "RollingUpdate" }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{ include "govern.selector" . }}
  template:
    metadata:
      labels: {{ include "govern.labels" . }}
      {{- /* A server reads govern.yaml only at its start, so an edit must replace the pods. */}}
      {{- $own := dict "checksum/config" (include "govern.config" . | sha256sum) "kubectl.kubernetes.io/default-container" "govern" }}
      annotations: {{ merge $own (default dict .Values.podAnnotations) | toJson }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ toJson . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add $shutdown.unlistSeconds $shutdown.drainSeconds $shutdown.finishSeconds }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- with .Values.userId }}
        runAsUser: {{ int . }}
        runAsGroup: {{ int . }}
        fsGroup: {{ int . }}
        {{- end }}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson (default dict .Values.nodeSelector) }}
      tolerations: {{ toJson (default list .Values.tolerations) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "govern.selector" . }}
      {{- if $git.repo }}
      initContainers:
        - name: first-sync
          {{- include "govern.gitSync" (dict "git" $git "userId" .Values.userId "mode" "--one-time") | nindent 10 }}
      {{- end }}
      containers:
        - name: govern
          {{- if $image.digest }}
          image: {{ printf "%s@%s" $image.repository $image.digest | toJson }}
          {{- else }}
          image: {{ printf "%s:%s" $image.repository (default .Chart.AppVersion $image.tag) | toJson }}
          {{- end }}
          imagePullPolicy: {{ default "IfNotPresent" $image.pullPolicy }}
          workingDir: /project
          args:
            - serve
            - --host=0.0.0.0
            - --port=6543
            - --http-port=8543
            - --workers={{ int .Values.workers }}
            - --log-format=json
          env:
            {{- range $name, $from := merge (dict "GOVERN_STATE_URL" .Values.state) (default dict .Values.secretEnv) }}
            - name: {{ toJson $name }}
              valueFrom: {secretKeyRef: {name: {{ toJson $from.secret }}, key: {{ toJson $from.key }}}}
            {{- end }}
          ports:
            - {name: sql, containerPort: 6543}
            - {name: https, containerPort: 8543}
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 2
          {{- /* Patient, since a restart ends every session and loses the audit records that wait. */}}
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 8
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: {command: [sleep, "{{ int $shutdown.unlistSeconds }}"]}
          resources: {{ toJson (default dict .Values.resources) }}
          {{- include "govern.restricted" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /project/govern.yaml, subPath: govern.yaml, readOnly: true}
            - {name: keys, mountPath: /project/.govern}
            - {name: scratch, mountPath: /tmp}
            - {name: policies, mountPath: /policies, readOnly: true}
            - {name: tls, mountPath: /etc/govern/tls, readOnly: true}
            {{- range $index, $secret := .Values.secretFiles }}
            - {name: secret-{{ $index }}, mountPath: /etc/govern/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
        {{- if $git.repo }}
        {{- /* No probe, and no giving up: an outage of git must not take the pod out of service. */}}
        - name: git-sync
          {{- include "govern.gitSync" (dict "git" $git "userId" .Values.userId "mode" "--max-failures=-1") | nindent 10 }}
        {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "govern.name" . | toJson }}}
        - name: keys
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: scratch
          emptyDir: {sizeLimit: {{ default "10Gi" .Values.scratchSize }}}
        {{- $secrets := dict "tls" .Values.tls.secret }}
        {{- range $index, $secret := .Values.secretFiles }}
        {{- $_ := set $secrets (printf "secret-%d" $index) $secret }}
        {{- end }}
        {{- if $git.repo }}
        {{- $secrets = merge $secrets (dict "git-secret" $git.sshSecret "git-login" $git.httpsSecret "git-ca" $git.caSecret) }}
        - name: policies
          emptyDir: {}
        - name: git-home
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        {{- else }}
        - name: policies
          configMap: {name: {{ toJson .Values.policies.configMap }}}
        {{- end }}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret: {secretName: {{ toJson $secret }}, defaultMode: 288} # 0440
        {{- end }}
        {{- end }}
