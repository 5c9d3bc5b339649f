apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
# List it in the chart's values: serviceAccounts: [{namespace: platform, name: containers}]
apiVersion: v1
kind: ServiceAccount
metadata: {name: containers, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: blueprint-containers}
rules:
  - {apiGroups: [""], resources: [pods, services, configmaps], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [projectcontour.io], resources: [httpproxies], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: blueprint-containers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: blueprint-containers}
subjects: [{kind: ServiceAccount, name: containers, namespace: platform}]
---
# What the operator itself needs for this kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: blueprint-containers-operator
  labels: {fairlead.dev/aggregate-to-operator: "true"}
rules:
  - {apiGroups: [example.com], resources: [containers], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.com], resources: [containers/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, services, configmaps], verbs: [list, watch]}
  - {apiGroups: [projectcontour.io], resources: [httpproxies], verbs: [list, watch]}
