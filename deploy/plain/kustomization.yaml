# The chart with its default values, for those who use no Helm.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, fairlead.yaml]
