# The account that projects are made as, and the realm and the AWS account that they share.
# The realm needs the KeycloakConnection of examples/quickstart.
apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
# List it in the chart's values: serviceAccounts: [{namespace: platform, name: projects}]
apiVersion: v1
kind: ServiceAccount
metadata: {name: projects, namespace: platform}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: blueprint-projects}
rules:
  - {apiGroups: [""], resources: [namespaces, serviceaccounts], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [keycloak.fairlead.dev], resources: [keycloakclients], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [aws.fairlead.dev], resources: [iamroles, fsxfilesystems], verbs: [get, list, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: blueprint-projects}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: blueprint-projects}
subjects: [{kind: ServiceAccount, name: projects, namespace: platform}]
---
# What the operator itself needs for this kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: blueprint-projects-operator
  labels: {fairlead.dev/aggregate-to-operator: "true"}
rules:
  - {apiGroups: [example.com], resources: [projects], verbs: [get, list, watch, patch]}
  - {apiGroups: [example.com], resources: [projects/status], verbs: [patch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list, watch]}
---
apiVersion: keycloak.fairlead.dev/v1alpha1
kind: KeycloakRealm
metadata: {name: projects, namespace: platform}
spec:
  tenants:
    - namespaceSelector: {matchExpressions: [{key: example.com/project, operator: Exists}]}
      hosts: ["*.$(ns).example.com"]
---
apiVersion: aws.fairlead.dev/v1alpha1
kind: AWSConnection
metadata: {name: projects}
spec:
  region: eu-west-1
  admins: {namespaces: [platform]}
  iam: {path: /projects/, permissionsBoundary: "arn:aws:iam::123456789012:policy/projects"}
  tenants:
    - namespaceSelector: {matchExpressions: [{key: example.com/project, operator: Exists}]}
      subnetIds: [subnet-0a1b2c3d]
      securityGroupIds: [sg-0a1b2c3d]
      maxStorageGiB: 9600
