image:
  # Where you have pushed what deploy/Dockerfile builds.
  repository: fairlead
  # The default is the chart's appVersion.
  tag: ""
  pullSecrets: []

# One works, and the others stand by.
replicas: 2

# A provider that is left out has no CRDs, no watches and no rights.
providers: [keycloak, aws, hook, blueprint]

# Each name adds a Deployment, for the connections with the label fairlead.dev/shard=NAME.
shards: []

# The accounts that Blueprints may write as, each {namespace, name}. Their namespaces must exist.
serviceAccounts: []

# For the operator's own account, such as eks.amazonaws.com/role-arn.
serviceAccountAnnotations: {}

# For a KeycloakConnection's serviceAccountToken: the issuer of the account's realm.
keycloakTokenAudience: ""

# The CRDs are upgraded with the chart, and stay when it is removed.
installCRDs: true

logLevel: info

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

networkPolicy:
  enabled: false
  # Who may read /metrics. Nobody may if this is empty.
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  # The operator must reach DNS, the API server and every connection's endpoint. The default allows all.
  egress: [{}]

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For all three, such as the label that your Prometheus selects by.
  labels: {}
