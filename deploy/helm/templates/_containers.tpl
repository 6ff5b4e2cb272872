{{- define "govern.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* An argument stays text: Kubernetes would put a variable's value in place of $(NAME). */}}
{{- define "govern.argument" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* git-sync checks each commit out into a new folder, and then swaps the link /policies/current. */}}
{{- define "govern.gitSync" -}}
image: {{ toJson .git.image }}
args:
  - {{ include "govern.argument" (print "--repo=" .git.repo) }}
  - {{ include "govern.argument" (print "--ref=" .git.ref) }}
  - --root=/policies
  - --link=current
  - --period={{ int .git.periodSeconds }}s
  - --stale-worktree-timeout=1m
  - {{ .mode }}
  {{- if .git.sshSecret }}
  - --ssh-key-file=/etc/git-secret/ssh
  - --ssh-known-hosts-file=/etc/git-secret/known_hosts
  {{- end }}
  {{- if .git.httpsSecret }}
  - --password-file=/etc/git-login/password
  {{- end }}
  {{- if .git.caSecret }}
  - --git-config=http.sslCAInfo:/etc/git-ca/ca.crt
  {{- end }}
{{- with .git.httpsSecret }}
env:
  - name: GITSYNC_USERNAME
    valueFrom: {secretKeyRef: {name: {{ toJson . }}, key: username}}
{{- end }}
volumeMounts:
  - {name: policies, mountPath: /policies}
  - {name: git-home, mountPath: /tmp}
  {{- if .git.sshSecret }}
  - {name: git-secret, mountPath: /etc/git-secret, readOnly: true}
  {{- end }}
  {{- if .git.httpsSecret }}
  - {name: git-login, mountPath: /etc/git-login, readOnly: true}
  {{- end }}
  {{- if .git.caSecret }}
  - {name: git-ca, mountPath: /etc/git-ca, readOnly: true}
  {{- end }}
resources: {{ toJson (default dict .git.resources) }}
{{ include "govern.restricted" . }}
{{- if .userId }}
  runAsUser: 65533 # the image's own user: ssh needs one that has a name, and /etc/passwd is read-only
{{- end }}
{{- end -}}
