# A Job is a graph of containers, which hook.py compiles into an Argo Workflow.
apiVersion: fairlead.dev/v1alpha1
kind: Blueprint
metadata: {name: jobs}
spec:
  serviceAccount: {namespace: platform, name: jobs}
  tenants: [{namespaces: [team-a]}]
  upgrade: OnEdit                     # a new hook restarts no job
  defines:
    group: example.com
    version: v1
    kind: Job
    schema:
      required: [steps]
      properties:
        steps:
          type: array
          minItems: 1
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [name]
          items:
            type: object
            required: [name, image]
            properties:
              name: {type: string, pattern: "^[a-z][-a-z0-9]*$"}
              image: {type: string}
              command: {type: array, items: {type: string}}
              after: {type: array, items: {type: string}, description: The steps that must succeed first.}
  generateSelector: true
  childResources:
    - {apiVersion: argoproj.io/v1alpha1, resource: workflows, updateStrategy: {method: Recreate}}
  hooks:
    sync:
      webhook: {url: "http://job-hook.platform/sync"}
