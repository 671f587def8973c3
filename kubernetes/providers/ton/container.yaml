apiVersion: apps/v1
kind: Deployment
metadata: {name: relayctl, namespace: relayctl}
spec:
  template:
    spec:
      containers:
        - name: ton
          image: relayctl
          command: [python, -m, providers.ton]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: ton-tmp, mountPath: /tmp}
            - {name: ton-data, mountPath: /data/ton}
            - {name: ton-sockets, mountPath: /data/run/ton}
            - {name: wallet-sockets, mountPath: /data/run/wallet, readOnly: true}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, ton]}
            periodSeconds: 15
            timeoutSeconds: 15
      volumes:
        - {name: ton-data, persistentVolumeClaim: {claimName: ton-data}}
        - {name: ton-tmp, emptyDir: {medium: Memory}}
