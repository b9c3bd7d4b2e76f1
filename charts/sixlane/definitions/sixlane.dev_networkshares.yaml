---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: networkshares.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: NetworkShare
    listKind: NetworkShareList
    plural: networkshares
    singular: networkshare
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.network
      name: Network
      type: string
    - jsonPath: .spec.node
      name: Node
      type: string
    - jsonPath: .spec.blocks
      name: Blocks
      type: string
    - jsonPath: .spec.sids[*].address
      name: SIDs
      priority: 1
      type: string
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
          NetworkShare is one node's part of one Network. The controller keeps it for as long as the node has pods there,
          and only such nodes watch it.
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
            description: NetworkShareSpec is what a node has been given of a network.
            properties:
              blocks:
                description: Blocks are routed to the node as a whole. A lease's address
                  outside them is routed by itself.
                items:
                  description: CIDR is an address range of either family, such as
                    10.244.1.0/24.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a range, such as 10.244.1.0/24
                    rule: isCIDR(self)
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              leases:
                description: Leases answer the node's claims. A pod's are in the order
                  of its interfaces.
                items:
                  description: Lease gives an interface its addresses, or says why
                    it has none.
                  properties:
                    addresses:
                      description: Addresses has one of each family at most.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    announced:
                      description: Announced are the prefixes that the network routes
                        to the interface.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    id:
                      description: ID is drawn by the node for each attempt to make
                        it.
                      type: string
                    interface:
                      description: Interface is its name in the pod.
                      type: string
                    pod:
                      description: Pod is NAMESPACE/NAME.
                      type: string
                    podUID:
                      description: PodUID tells the pod from an earlier one of the
                        same name.
                      type: string
                    refusal:
                      description: Refusal says why the claim cannot be met.
                      type: string
                  required:
                  - id
                  - interface
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              network:
                description: Network is the Network's name.
                type: string
              node:
                description: Node is the Node's name.
                type: string
              sids:
                description: SIDs are the node's End.DT4 and End.DT6 into the network.
                items:
                  description: SID is one segment that a node serves.
                  properties:
                    address:
                      description: Address is the SID itself.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                    behavior:
                      description: Behavior is what the node does with a packet sent
                        to it.
                      enum:
                      - End
                      - End.DT4
                      - End.DT6
                      - Probe
                      type: string
                    network:
                      description: Network is the number of the network that it delivers
                        into. The default pod network is 0.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - address
                  - behavior
                  type: object
                maxItems: 2
                type: array
                x-kubernetes-list-type: atomic
              withheld:
                description: Withheld are the addresses of its leases that a Service
                  has asked for since. They stay the pods'.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            required:
            - network
            - node
            type: object
          status:
            description: NetworkShareStatus says whether every interface that the
              node has holds its lease.
            properties:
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
