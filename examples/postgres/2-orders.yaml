# A team's part: a database, and a Secret with the address that opens it.
apiVersion: postgres.example.com/v1
kind: DatabaseUser
metadata: {name: orders, namespace: team-a}
spec:
  output:
    template:
      DATABASE_URL: postgresql://$(username):$(password)@$(host):$(port)/team-a_orders
---
apiVersion: postgres.example.com/v1
kind: Database
metadata: {name: orders, namespace: team-a}
spec:
  owner: orders
  deletionPolicy: Retain
