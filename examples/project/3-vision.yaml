apiVersion: example.com/v1
kind: Project
metadata: {name: vision}
spec:
  volumes:
    - {name: scratch, type: FSx}
    - {name: datasets, type: S3}
    - {name: reports, type: SMB}
