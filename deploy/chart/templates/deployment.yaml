{{- range $shard := prepend .Values.shards "" }}
{{- $name := include "fairlead.shard" $shard }}
{{- $selector := dict "app.kubernetes.io/name" "fairlead" "app.kubernetes.io/instance" $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {{ toJson $.Values.podAnnotations }}
    spec:
      serviceAccountName: fairlead
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      {{- with $.Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fairlead
          image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          args:
            - run
            - --listen=0.0.0.0:8080
            - --namespace=$(POD_NAMESPACE)
            # A container that restarts in its pod gets its Lease back at once.
            - --identity=$(POD_NAME)
            - --providers={{ join "," $.Values.providers }}
            - --log-level={{ $.Values.logLevel }}
            {{- with $shard }}
            - --shard={{ . }}
            {{- end }}
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            {{- range $.Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          resources: {{ toJson $.Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- with $.Values.keycloakTokenAudience }}
          volumeMounts:
            - {name: keycloak-token, mountPath: /var/run/secrets/fairlead/keycloak, readOnly: true}
      volumes:
        - name: keycloak-token
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: {{ quote . }}, expirationSeconds: 3600}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
