# A team's part: a Lustre file system, and the claim that its pods mount.
apiVersion: aws.fairlead.dev/v1alpha1
kind: FSXFileSystem
metadata:
  name: datasets
  namespace: training
spec:
  fileSystemType: LUSTRE
  storageCapacity: 1200
  lustreConfiguration:
    deploymentType: PERSISTENT_2
    perUnitStorageThroughput: 125
  tags: {team: training}
  volumeClaim: {name: datasets}
