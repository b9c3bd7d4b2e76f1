---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: addresssets.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: AddressSet
    listKind: AddressSetList
    plural: addresssets
    singular: addressset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.network
      name: Network
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.namespaceSelector
      name: Namespaces
      type: string
    - jsonPath: .spec.podSelector
      name: Pods
      type: string
    - jsonPath: .spec.portName
      name: Port
      type: string
    - jsonPath: .status.addresses
      name: Addresses
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddressSet has the addresses of the pods that one peer of a NetworkPolicy selects. The controller keeps it, and
          labels it for the nodes that need it, so that no agent watches other nodes' pods. A large set is cut into several
          objects with one spec.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: AddressSetSpec selects pods. Its selectors are written as
              for kubectl, and an absent one selects all.
            properties:
              namespace:
                description: Namespace, if given, is the only one.
                type: string
              namespaceSelector:
                description: NamespaceSelector selects namespaces by their labels.
                type: string
              network:
                description: Network, if given, is the tenant network on which the
                  pods have the addresses.
                type: string
              podSelector:
                description: PodSelector selects pods by their labels.
                type: string
              portName:
                description: PortName, if given, selects only the pods that have a
                  port of that name.
                type: string
              protocol:
                description: Protocol is that port's.
                enum:
                - TCP
                - UDP
                - SCTP
                type: string
            type: object
            x-kubernetes-validations:
            - message: portName and protocol go together
              rule: has(self.portName) == has(self.protocol)
          status:
            description: AddressSetStatus is what a spec selects.
            properties:
              addresses:
                description: Addresses counts those in Groups.
                format: int32
                type: integer
              conditions:
                description: Conditions has Ready.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              groups:
                description: Groups has the addresses, by the number that their pods
                  give to portName.
                items:
                  description: AddressGroup is some of a set's addresses.
                  properties:
                    addresses:
                      description: Addresses are of either family.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    port:
                      description: Port is absent if the set has no portName.
                      format: int32
                      type: integer
                  required:
                  - addresses
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
