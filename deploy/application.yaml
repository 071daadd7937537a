# An application's pod that uses the chart's service. Its image has a client and tierup-relay, as
# from the .deb. It meets the `restricted` Pod Security Standard.
apiVersion: v1
kind: Pod
metadata:
  name: shop
  # The chart's network policy admits only pods with this label.
  labels: {tierup-client: "true"}
spec:
  # They could be variables named TIERUP_*.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    fsGroup: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: shop
      image: registry.example.com/shop
      command: [tierup-lua, shop.lua]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      env:
        - {name: TIERUP_SERVER, value: "tierup.jit.svc:7070"}
        - {name: TIERUP_TLS_CERT, value: /etc/tierup/tls.crt}
        - {name: TIERUP_TLS_KEY, value: /etc/tierup/tls.key}
        - {name: TIERUP_TLS_CA, value: /etc/tierup/ca.crt}
      volumeMounts:
        # With no subPath, which would keep renewals out.
        - {name: tls, mountPath: /etc/tierup, readOnly: true}
        # The one folder that the client writes to: the relay's socket, and code as it is loaded.
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: tls
      secret:
        secretName: shop-tierup
        defaultMode: 288  # 0440
    - name: tmp
      emptyDir: {medium: Memory, sizeLimit: 16Mi}
