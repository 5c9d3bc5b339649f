{{/* Names do not depend on the release: a cluster has one Fairlead, as it has one set of its CRDs. */}}
{{- define "fairlead.labels" -}}
app.kubernetes.io/name: fairlead
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The name of a shard's Deployment and Lease. */}}
{{- define "fairlead.shard" -}}
{{ list "fairlead" . | compact | join "-" }}
{{- end }}

{{- define "fairlead.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: fairlead, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
