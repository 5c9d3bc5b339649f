{{- $labels := merge (include "fairlead.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: fairlead}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fairlead-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (dict) $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  fairlead.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
