{{/* govern.yaml, as JSON: Helm writes YAML 1.1, and Govern reads 1.2. */}}
{{- define "govern.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $git := .Values.policies.git -}}
{{- if eq (empty $git.repo) (empty .Values.policies.configMap) -}}
  {{- fail "give either policies.git.repo or policies.configMap" -}}
{{- end -}}
{{- if or (has ".." (splitList "/" $git.path)) (contains "${" $git.path) -}}
  {{- fail "policies.git.path must be a folder inside the repository" -}}
{{- end -}}
{{- if regexMatch "(?i)^(https?://[^/]*|[a-z+]+://[^/]*:[^/]*)@" (default "" $git.repo) -}}
  {{- fail "policies.git.repo holds a login; put it in a Secret, and name that in policies.git.httpsSecret" -}}
{{- end -}}
{{- if and (eq $config.root_key.type "file") (not (has (dir $config.root_key.path | trimPrefix "/etc/govern/secrets/") .Values.secretFiles)) -}}
  {{- fail "config.root_key.path must be /etc/govern/secrets/NAME/KEY, with NAME in secretFiles" -}}
{{- end -}}
{{- include "govern.refuseSecrets" (dict "value" $config "path" "config" "known" (default dict .Values.secretEnv)) -}}
{{- $_ := set $config "policies" (empty $git.repo | ternary "/policies" (printf "/policies/current/%s" $git.path | clean)) -}}
{{- $_ := set $config "last_good_policies" true -}}
{{- $_ := set $config "state" "${GOVERN_STATE_URL}" -}}
{{- $_ := set $config "tls" (dict "certificate" "/etc/govern/tls/tls.crt" "key_file" "/etc/govern/tls/tls.key") -}}
{{- $_ := set $config "limits" (merge (dict "drain" (printf "%ds" (int .Values.shutdown.drainSeconds))) (default dict $config.limits)) -}}
{{- toPrettyJson $config -}}
{{- end -}}

{{/* Fails on what looks like a secret, and on a variable that no Secret gives. It names the place, never the value. */}}
{{- define "govern.refuseSecrets" -}}
{{- if or (kindIs "map" .value) (kindIs "slice" .value) -}}
  {{- range $key, $inner := .value -}}
    {{- include "govern.refuseSecrets" (dict "value" $inner "path" (printf "%s.%v" $.path $key) "known" $.known) -}}
  {{- end -}}
{{- else -}}
  {{- $text := toString .value -}}
  {{- $variable := "\\$\\{\\w+\\}" -}}
  {{- $literal := regexReplaceAll $variable $text "" -}}
  {{- $isSecret := regexMatch "(?i)(password|token|credential|secret|secret[-_]id|(access|account|api|private|sse)[-_.]key|connection-string|authorization)$" .path -}}
  {{- if or (and $isSecret (regexReplaceAll "^(Bearer|Basic) |:" $literal "")) (regexMatch "(?i)://[^/:]*:[^/]+@|password=[^&]" $literal) -}}
    {{- fail (printf "%s holds a secret; write ${NAME} there, and list NAME under secretEnv" .path) -}}
  {{- end -}}
  {{- range regexFindAll $variable $text -1 -}}
    {{- if not (hasKey $.known (trimAll "${}" .)) -}}
      {{- fail (printf "%s names %s, which is not under secretEnv" $.path .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
