apiVersion: example.com/v1
kind: Container
metadata: {name: ada, namespace: team-a}
spec:
  authorizedKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExampleExampleExampleExampleExampleExample ada]
