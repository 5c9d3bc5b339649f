# Three layers, each applied once the one before is healthy. Flux reads Fairlead's conditions with no further rule:
# it waits while a resource is Reconciling, and fails at once on one that is Stalled.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: fairlead, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./operator
  interval: 10m
  # The operator must outlast the resources that have its finalizer.
  prune: false
  healthChecks:
    - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, name: fairlead, namespace: fairlead-system}
---
# Connections, realms, Blueprints and HookProviders.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: platform, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./platform
  dependsOn: [{name: fairlead}]
  interval: 10m
  prune: true
  wait: true
  timeout: 5m
---
# Clients and file systems, beside the workloads that use them.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: teams, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./teams
  dependsOn: [{name: platform}]
  interval: 10m
  prune: true
  wait: true
  # AWS can take half an hour to make a file system.
  timeout: 45m
