{{- /* Roles, since a ClusterRole would cover the accounts of that name in every namespace. */}}
{{- if has "blueprint" .Values.providers }}
{{- range .Values.serviceAccounts }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead-as-{{ .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ quote .name }}], verbs: [impersonate]}
  - {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead-as-{{ .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead-as-{{ .name }}}
{{ include "fairlead.subjects" $ }}
{{- end }}
{{- end }}
