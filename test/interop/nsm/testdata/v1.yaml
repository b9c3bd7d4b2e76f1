apiVersion: networkservicemesh.io/v1
kind: NetworkService
metadata:
  name: office
spec:
  payload: ETHERNET
  matches:
    - source_selector:
        app: meter
      routes:
        - destination_selector:
            app: exit
    - source_selector:
        app: filter
      routes:
        - destination_selector:
            app: scanner
    - source_selector:
        app: recorder
      routes:
        - destination_selector:
            app: meter
            nodeName: "{{.nodeName}}"
    - source_selector:
        app: scanner
      routes:
        - destination_selector:
            app: recorder
    - routes:
        - destination_selector:
            app: filter
