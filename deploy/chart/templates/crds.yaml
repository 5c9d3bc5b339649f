{{- if .Values.installCRDs }}
{{- range .Values.providers }}
{{ $.Files.Get (printf "generated/%s.crds.yaml" .) }}
{{- end }}
{{- end }}
