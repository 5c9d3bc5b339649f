# A Project is a namespace with an identity in AWS, its volumes, and a login for each of its apps.
apiVersion: fairlead.dev/v1alpha1
kind: Blueprint
metadata: {name: projects}
spec:
  serviceAccount: {namespace: platform, name: projects}
  upgrade: Automatic
  defines:
    group: example.com
    version: v1
    kind: Project
    scope: Cluster
    schema:
      default: {}
      properties:
        apps:
          type: array
          items: {type: string, enum: [jupyter, mlflow, grafana]}
          x-kubernetes-list-type: set
          default: [jupyter, mlflow]
        volumes:
          type: array
          default: []
          maxItems: 20
          x-kubernetes-list-type: map
          x-kubernetes-list-map-keys: [name]
          items:
            type: object
            required: [name, type]
            properties:
              name: {type: string, pattern: "^[a-z][a-z0-9]{0,30}$"}
              type: {type: string, enum: [FSx, S3, SMB]}
              sizeGiB: {type: integer, default: 1200, description: For FSx.}
  resources:
    # All else refers to the namespace, so nothing is put into one that is not this project's.
    - id: space
      template:
        apiVersion: v1
        kind: Namespace
        metadata:
          name: project-$(self.metadata.name)
          labels: {example.com/project: $(self.metadata.name)}
    - id: role
      template:
        apiVersion: aws.fairlead.dev/v1alpha1
        kind: IAMRole
        metadata: {name: $(space.metadata.name), namespace: platform}
        spec:
          connectionRef: {name: projects}
          serviceAccount:
            namespace: $(space.metadata.name)
            name: workloads
            oidcProviderArn: arn:aws:iam::123456789012:oidc-provider/oidc.eks.example.com/id/CLUSTER
          inlinePolicies:
            data:
              Version: "2012-10-17"
              Statement:
                - Effect: Allow
                  Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                  Resource: arn:aws:s3:::projects/$(self.metadata.name)/*
                - Effect: Allow
                  Action: s3:ListBucket
                  Resource: arn:aws:s3:::projects
                  Condition: {StringLike: {s3:prefix: $(self.metadata.name)/*}}
    - id: account
      template:
        apiVersion: v1
        kind: ServiceAccount
        metadata:
          name: workloads
          namespace: $(space.metadata.name)
          annotations: {eks.amazonaws.com/role-arn: $(role.status.outputs.roleArn)}

    # A file system brings its own volume and claim, and is retained when it leaves the list.
    - id: fileSystems
      forEach: $(self.spec.volumes.filter(v, v.type == 'FSx'))
      template:
        apiVersion: aws.fairlead.dev/v1alpha1
        kind: FSXFileSystem
        metadata: {name: $(item.name), namespace: $(space.metadata.name)}
        spec:
          connectionRef: {name: projects}
          fileSystemType: LUSTRE
          storageCapacity: $(item.sizeGiB)
          lustreConfiguration: {deploymentType: PERSISTENT_2, perUnitStorageThroughput: 125}
          volumeClaim: {name: $(item.name)}
    - id: volumes
      forEach: $(self.spec.volumes.filter(v, v.type != 'FSx'))
      template:
        apiVersion: v1
        kind: PersistentVolume
        metadata: {name: $(space.metadata.name).$(item.name)}
        spec:
          accessModes: [ReadWriteMany]
          capacity: {storage: 1Pi}
          claimRef: {namespace: $(space.metadata.name), name: $(item.name)}
          persistentVolumeReclaimPolicy: Retain
          mountOptions:
            - "$(item.type == 'S3' ? 'prefix ' + self.metadata.name + '/' + item.name + '/' : 'noserverino')"
          csi:
            driver: "$(item.type == 'S3' ? 's3.csi.aws.com' : 'smb.csi.k8s.io')"
            volumeHandle: $(space.metadata.name).$(item.name)
            volumeAttributes: >-
              $(item.type == 'S3'
                ? {'bucketName': 'projects', 'authenticationSource': 'pod'}
                : {'source': '//files.example.com/projects/' + self.metadata.name + '/' + item.name})
            nodeStageSecretRef: "$(item.type == 'S3' ? null : {'namespace': 'platform', 'name': 'smb'})"
    - id: claims
      forEach: $(volumes)
      readyWhen: $(claims.status.phase == 'Bound')
      template:
        apiVersion: v1
        kind: PersistentVolumeClaim
        metadata: {name: $(item.spec.claimRef.name), namespace: $(space.metadata.name)}
        spec:
          accessModes: [ReadWriteMany]
          resources: {requests: {storage: 1Pi}}
          storageClassName: ""
          volumeName: $(item.metadata.name)

    - id: clients
      forEach: $(self.spec.apps)
      template:
        apiVersion: keycloak.fairlead.dev/v1alpha1
        kind: KeycloakClient
        metadata: {name: $(item), namespace: $(space.metadata.name)}
        spec:
          realmRef: {name: projects, namespace: platform}
          redirectUris: ["https://$(item).$(space.metadata.name).example.com/oauth2/callback"]
          serviceAccountsEnabled: true
    - id: ingresses
      forEach: $(self.spec.apps)
      template:
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: $(item), namespace: $(space.metadata.name)}
        spec:
          rules:
            - host: $(item).$(space.metadata.name).example.com
              http:
                paths: [{path: /, pathType: Prefix, backend: {service: {name: $(item), port: {name: http}}}}]
  status:
    namespace: $(space.metadata.name)
    roleArn: $(role.status.outputs.roleArn)
    urls: $(ingresses.map(it, 'https://' + it.spec.rules[0].host))
