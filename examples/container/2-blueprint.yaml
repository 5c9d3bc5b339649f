# A Container is a machine to work in, reached by SSH within TLS:
#   ssh -o ProxyCommand='openssl s_client -quiet -connect %h:443 -servername %h' dev@HOST
# It needs Contour, with a certificate for the hosts delegated from platform/ssh.
apiVersion: fairlead.dev/v1alpha1
kind: Blueprint
metadata: {name: containers}
spec:
  serviceAccount: {namespace: platform, name: containers}
  tenants: [{namespaces: [team-a]}]
  upgrade: OnEdit                     # a change of these templates ends nobody's session
  defines:
    group: example.com
    version: v1
    kind: Container
    schema:
      required: [authorizedKeys]
      properties:
        authorizedKeys: {type: array, minItems: 1, items: {type: string, pattern: "^[^\\n]+$"}}
        image: {type: string, default: registry.example.com/sshd:1, description: An image with sshd and a user dev.}
        cpus: {type: integer, minimum: 1, maximum: 16, default: 2}
  resources:
    - id: keys
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: $(self.metadata.name)-ssh}
        data:
          authorized_keys: $(self.spec.authorizedKeys.join('\n'))
    - id: pod
      updateStrategy: {method: Recreate}
      readyWhen: $(pod.status.phase == 'Running')
      template:
        apiVersion: v1
        kind: Pod
        metadata:
          name: $(self.metadata.name)
          labels: {example.com/container: $(self.metadata.name)}
        spec:
          containers:
            - name: sshd
              image: $(self.spec.image)
              command: [/usr/sbin/sshd, -D, -e, -p, "2222", -o, AuthorizedKeysFile=/keys/authorized_keys, -o, StrictModes=no]
              ports: [{name: ssh, containerPort: 2222}]
              resources: {requests: {cpu: $(self.spec.cpus), memory: $(self.spec.cpus * 2)Gi}}
              volumeMounts: [{name: keys, mountPath: /keys}]
          volumes: [{name: keys, configMap: {name: $(keys.metadata.name)}}]
    - id: service
      template:
        apiVersion: v1
        kind: Service
        metadata: {name: $(self.metadata.name)}
        spec:
          selector: {example.com/container: $(self.metadata.name)}
          ports: [{name: ssh, port: 22, targetPort: ssh}]
    - id: proxy
      template:
        apiVersion: projectcontour.io/v1
        kind: HTTPProxy
        metadata: {name: $(self.metadata.name)}
        spec:
          virtualhost:
            fqdn: $(self.metadata.name).$(self.metadata.namespace).ssh.example.com
            tls: {secretName: platform/ssh}
          tcpproxy:
            services: [{name: $(service.metadata.name), port: 22}]
  status:
    host: $(proxy.spec.virtualhost.fqdn)
