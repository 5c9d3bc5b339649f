apiVersion: v1
kind: Namespace
metadata:
  name: fairlead-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
