{{- $rules := list }}
{{- range .Values.providers }}
{{- $rules = concat $rules ($.Files.Get (printf "generated/%s.yaml" .) | fromYaml).operator }}
{{- end }}
{{- $leases := list }}
{{- range prepend .Values.shards "" }}
{{- $leases = append $leases (include "fairlead.shard" .) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccountAnnotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead
  labels: {{- include "fairlead.labels" . | nindent 4 }}
rules: {{- uniq $rules | toYaml | nindent 2 }}
---
# Rights over the kinds that Blueprints and HookProviders define, and over their children.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-aggregated
  labels: {{- include "fairlead.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {fairlead.dev/aggregate-to-operator: "true"}
{{- range list "fairlead" "fairlead-aggregated" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ . }}}
{{ include "fairlead.subjects" $ }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: {{ toJson $leases }}
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead}
{{ include "fairlead.subjects" . }}
