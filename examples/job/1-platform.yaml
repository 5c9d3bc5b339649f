apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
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
