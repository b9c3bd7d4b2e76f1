# A Service for the server of two-pods.yaml, which only the client may use.
apiVersion: v1
kind: Service
metadata:
  name: iperf
spec:
  selector: {app: server}
  ipFamilyPolicy: PreferDualStack
  ports:
    - {port: 80, targetPort: 5201}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: client-to-server
spec:
  podSelector:
    matchLabels: {app: server}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: client}
      ports:
        - port: 5201
