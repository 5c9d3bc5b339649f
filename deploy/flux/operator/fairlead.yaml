apiVersion: v1
kind: Namespace
metadata:
  name: fairlead-system
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# The chart puts a Role beside each of its serviceAccounts, so their namespaces belong to this layer.
apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fairlead, namespace: fairlead-system}
spec:
  url: https://git.example.com/fairlead
  ref: {tag: v0.1.0}
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: fairlead, namespace: fairlead-system}
spec:
  interval: 1h
  chart:
    spec:
      chart: deploy/chart
      sourceRef: {kind: GitRepository, name: fairlead}
  values:
    image: {repository: images.example.com/fairlead}
    serviceAccounts: [{namespace: platform, name: projects}]
