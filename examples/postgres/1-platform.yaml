# Two kinds for service.py, which runs behind the Service postgres-hook. The Secret has its HOOK_TOKEN.
apiVersion: fairlead.dev/v1alpha1
kind: HookProvider
metadata: {name: database-users}
spec:
  defines:
    group: postgres.example.com
    version: v1
    kind: DatabaseUser
    schema:
      properties:
        connectionLimit: {type: integer, minimum: -1, description: "How many sessions it may have; -1 for any."}
  url: http://postgres-hook.platform/users
  bearerTokenRef: {namespace: platform, name: postgres-hook, key: token}
  tenants: [{namespaces: [team-a]}]
---
apiVersion: fairlead.dev/v1alpha1
kind: HookProvider
metadata: {name: databases}
spec:
  defines:
    group: postgres.example.com
    version: v1
    kind: Database
    schema:
      required: [owner]
      properties:
        owner: {type: string, description: A DatabaseUser in this namespace.}
        encoding: {type: string, enum: [UTF8, SQL_ASCII]}
        connectionLimit: {type: integer, minimum: -1}
  url: http://postgres-hook.platform/databases
  bearerTokenRef: {namespace: platform, name: postgres-hook, key: token}
  immutable: [encoding]
  tenants: [{namespaces: [team-a]}]
---
# What the operator itself needs for these kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: postgres-operator
  labels: {fairlead.dev/aggregate-to-operator: "true"}
rules:
  - {apiGroups: [postgres.example.com], resources: [databases, databaseusers], verbs: [get, list, watch, patch]}
  - {apiGroups: [postgres.example.com], resources: [databases/status, databaseusers/status], verbs: [patch]}
