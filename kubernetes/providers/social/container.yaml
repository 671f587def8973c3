apiVersion: apps/v1
kind: Deployment
metadata: {name: relayctl, namespace: relayctl}
spec:
  template:
    spec:
      containers:
        - name: social
          image: relayctl
          command: [python, -m, providers.social]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources: {requests: {cpu: 25m, memory: 64Mi}}
          volumeMounts:
            - {name: social-tmp, mountPath: /tmp}
            - {name: social-sockets, mountPath: /data/run/social}
          readinessProbe:
            exec: {command: [python, -m, sidecar.health, social]}
            periodSeconds: 15
            timeoutSeconds: 15
      volumes:
        - {name: social-tmp, emptyDir: {medium: Memory}}
