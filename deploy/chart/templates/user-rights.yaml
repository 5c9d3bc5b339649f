{{- /* Whoever may view or edit a namespace may do so with Fairlead's kinds there. Grants decide what comes of it. */}}
{{- $view := list "get" "list" "watch" }}
{{- $edit := list "create" "update" "patch" "delete" "deletecollection" }}
{{- range $role, $verbs := dict "view" $view "edit" $edit }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead-{{ $role }}
  labels:
    {{- include "fairlead.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- range $.Values.providers }}
  {{- range $group, $plurals := ($.Files.Get (printf "generated/%s.yaml" .) | fromYaml).namespaced }}
  - apiGroups: [{{ $group }}]
    resources: {{ toJson $plurals }}
    verbs: {{ toJson $verbs }}
  {{- end }}
  {{- end }}
{{- end }}
