# No value here is a secret: each names a Secret that you make. example.yaml is a whole set of values.

image:
  repository: "" # required: where you pushed the build of deploy/Dockerfile
  tag: "" # the chart's appVersion by default
  digest: "" # sha256:…, in place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
workers: 1 # processes in each replica; give each a core
strategy: RollingUpdate # Recreate for a new release of Govern, which must not run beside the old one

# govern.yaml, of which `sources` and `root_key` are required. The chart sets `policies`, `last_good_policies`, `state`,
# `tls` and `limits.drain`. Write a secret as ${NAME}, and list NAME under secretEnv.
config: {}
secretEnv: {} # NAME: {secret: its name, key: the key in it}
secretFiles: [] # Secrets, each mounted at /etc/govern/secrets/NAME/

state: # required: holds the postgresql:// URL of Govern's own database
  secret: ""
  key: url
tls: # required: a Secret of type kubernetes.io/tls. A renewal needs no restart.
  secret: ""

policies: # either git.repo or configMap
  configMap: ""
  git:
    repo: ""
    ref: main
    path: policies # the policy folder in the repository
    periodSeconds: 10
    sshSecret: "" # with the keys `ssh` and `known_hosts`
    httpsSecret: "" # with the keys `username` and `password`
    caSecret: "" # with the key `ca.crt`, for a server under a private authority
    image: registry.k8s.io/git-sync/git-sync:v4.7.1
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 256Mi}

shutdown: # the pod's grace period is their sum
  unlistSeconds: 5 # still serving, while the Service stops sending clients
  drainSeconds: 20 # for running statements and open transactions
  finishSeconds: 35 # for a privacy request's step, and the audit log

service:
  type: ClusterIP
  sqlPort: 6543
  httpPort: 8543
  annotations: {}

resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 2Gi}
scratchSize: 10Gi # /tmp, where large sorts and cursors spill

userId: 10001 # null where the cluster assigns one
serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []

networkPolicy: # what is not listed is refused, in both directions. A port is the pod's own, not its Service's.
  enabled: true
  sqlClients: [] # NetworkPolicy peers
  httpClients: [] # also whatever reads /metrics
  # Sources in this cluster. Each gets a policy that admits only Govern, its own pods, and the rules in `alsoAdmit`.
  warehouses: {} # NAME: {namespace, podLabels, ports, alsoAdmit}
  # All else that Govern reaches: its state, Vault, git, the OIDC provider, object storage, sources outside the cluster.
  egress: {} # NAME: {to: NetworkPolicy peers, ports: TCP ports}
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}
