# The platform team's part: the account, and what teams may do in it.
apiVersion: aws.fairlead.dev/v1alpha1
kind: AWSConnection
metadata:
  name: default
spec:
  region: eu-west-1
  tenants:
    - namespaceSelector: {matchLabels: {storage: "yes"}}
      subnetIds: [subnet-0a1b2c3d]
      securityGroupIds: [sg-0a1b2c3d]
      s3Prefixes: ["s3://data/$(ns)/"]
      maxStorageGiB: 9600
---
apiVersion: v1
kind: Namespace
metadata:
  name: training
  labels: {storage: "yes"}
