apiVersion: networkservicemesh.io/v1alpha1
kind: NetworkService
metadata:
  name: office
spec:
  payload: IP
  matches:
    - match:
      sourceSelector:
        app: recorder
      route:
        - destination:
          destinationSelector:
            app: meter
    - match:
      sourceSelector:
        app: filter
      route:
        - destination:
          destinationSelector:
            app: scanner
    - match:
      sourceSelector:
        app: meter
      route:
        - destination:
          destinationSelector:
            app: exit
    - match:
      sourceSelector:
        app: scanner
      route:
        - destination:
          destinationSelector:
            app: recorder
    - match:
      route:
        - destination:
          destinationSelector:
            app: filter
