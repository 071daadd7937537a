# Headless: the name gives every ready replica's address, and clients spread their sessions over
# them. Behind one virtual address, all the sessions of a machine would go to one replica.
apiVersion: v1
kind: Service
metadata:
  {{- include "tierup.metadata" (list . "daemon") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "tierup.selector" (list . "daemon") | nindent 4 }}
  ports:
    # Not `grpc`: a mesh must pass the TLS through, since the certificate names the tenant.
    - {name: tls, port: 7070, targetPort: grpc}
