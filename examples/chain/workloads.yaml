apiVersion: v1
kind: Pod
metadata:
  name: client
  annotations:
    sixlane.dev/chains: intranet@eth2
spec:
  nodeName: worker1
  containers:
    - {name: idle, image: sixlane.local/tools:latest}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firewall
spec:
  replicas: 3
  selector:
    matchLabels: {app: firewall}
  template:
    metadata:
      labels: {app: firewall}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: firewall}}
      # A replica gets traffic as soon as it is ready, so its rules come first.
      initContainers:
        - name: rules
          image: sixlane.local/firewall:latest
          securityContext: {capabilities: {add: [NET_ADMIN]}}
          command:
            - nft
            - |
              table inet firewall {
                chain through {
                  type filter hook forward priority filter; policy drop;
                  ct state established,related accept
                  iifname "in" tcp dport 8080 drop
                  iifname "in" accept
                }
              }
      containers:
        - {name: idle, image: sixlane.local/tools:latest}
---
# It greets each caller by its address on port 80, has an admin page on 8080, and echoes on 7.
apiVersion: v1
kind: Pod
metadata:
  name: gateway
  labels: {app: gateway}
spec:
  nodeName: master
  terminationGracePeriodSeconds: 1
  containers:
    - name: servers
      image: sixlane.local/tools:latest
      workingDir: /tmp
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}
      command:
        - sh
        - -ec
        - |
          mkdir admin cgi-bin
          echo 'The admin page' >admin/index.html
          cat >cgi-bin/index.cgi <<'END'
          #!/bin/sh
          printf 'Content-Type: text/plain\n\nHello, %s\n' "$(echo "$REMOTE_ADDR" | sed 's/[][]//g; s/::ffff://')"
          END
          chmod +x cgi-bin/index.cgi
          nc -ll -p 7 -e cat &
          httpd -p 8080 -h admin
          exec httpd -f
