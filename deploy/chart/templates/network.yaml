apiVersion: v1
kind: Service
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: fairlead}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fairlead
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: fairlead}
  policyTypes: [Ingress, Egress]
  {{- with .metricsFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: http}]
  {{- end }}
  egress: {{ toJson .egress }}
{{- end }}
{{- end }}
