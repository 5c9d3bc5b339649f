apiVersion: example.com/v1
kind: Job
metadata: {name: train, namespace: team-a}
spec:
  steps:
    - {name: fetch, image: registry.example.com/tools:1, command: [fetch, --all]}
    - {name: fit, image: registry.example.com/model:1, after: [fetch]}
    - {name: report, image: registry.example.com/tools:1, command: [report], after: [fetch, fit]}
