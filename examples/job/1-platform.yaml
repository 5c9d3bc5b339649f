apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
# List it in the chart's values: serviceAccounts: [{namespace: platform, name: jobs}]
apiVersion: v1
kind: ServiceAccount
metadata: {name: jobs, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: blueprint-jobs}
rules:
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: blueprint-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: blueprint-jobs}
subjects: [{kind: ServiceAccount, name: jobs, namespace: platform}]
---
# What the operator itself needs for this kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: blueprint-jobs-operator
  labels: {fairlead.dev/aggregate-to-operator: "true"}
rules:
  - {apiGroups: [example.com], resources: [jobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.com], resources: [jobs/status], verbs: [patch]}
  - {apiGroups: [argoproj.io], resources: [workflows], verbs: [list, watch]}
