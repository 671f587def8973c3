apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: ton-data, namespace: relayctl}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
