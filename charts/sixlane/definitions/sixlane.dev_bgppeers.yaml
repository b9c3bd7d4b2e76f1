---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: bgppeers.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: BGPPeer
    listKind: BGPPeerList
    plural: bgppeers
    singular: bgppeer
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.asn
      name: ASN
      type: integer
    - jsonPath: .status.establishedNodes
      name: Established
      type: integer
    - jsonPath: .status.selectedNodes
      name: Nodes
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          BGPPeer is a BGP speaker outside the cluster, with which each selected node holds a session: a traffic-engineering
          controller, a route reflector, or a node of another cluster.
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
            description: BGPPeerSpec says how to reach a peer, and what to take from
              it.
            properties:
              address:
                description: Address is the peer's, of either family. No other address
                  may connect as this peer.
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: must be a routable unicast address, such as fd00:0:34::2
                  rule: isIP(self) && ip(self).isGlobalUnicast()
              asn:
                description: ASN is the peer's autonomous system. The peer is internal
                  if that is the chart's bgp.asn.
                format: int64
                maximum: 4294967295
                minimum: 1
                type: integer
              holdSeconds:
                default: 90
                description: HoldSeconds is how long the peer may stay silent.
                format: int32
                maximum: 65535
                minimum: 3
                type: integer
              ignorePolicies:
                description: IgnorePolicies lets the peer steer nothing. Its prefixes,
                  and the tunnels that lead to them, are kept.
                type: boolean
              ignorePrefixes:
                description: IgnorePrefixes takes no prefixes, VPN routes or tunnels
                  from the peer, which can then only steer.
                type: boolean
              lenientPolicies:
                description: |-
                  LenientPolicies takes SR policies as Calico-VPP and SRv6-PI send them. One with neither a route target nor
                  NO_ADVERTISE is then a whole tunnel, which ends in its endpoint's End.DT4 or End.DT6 SID.
                type: boolean
              maxHops:
                default: 255
                description: MaxHops is the hop limit of what a node sends to an external
                  peer. With 1, it must be a neighbour.
                format: int32
                maximum: 255
                minimum: 1
                type: integer
              maxPrefixes:
                default: 131072
                description: |-
                  MaxPrefixes bounds the routes of each family, SR policies being one. A peer that sends more loses its session,
                  and may try again after a minute.
                format: int64
                maximum: 4294967295
                minimum: 1
                type: integer
              nodeSelector:
                description: NodeSelector selects the Nodes that peer with it. Omitted
                  or empty, it selects every node.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              passive:
                description: Passive waits for the peer to connect.
                type: boolean
              passwordSecret:
                description: PasswordSecret holds the key for TCP-MD5 (RFC 2385).
                  While it cannot be read, there is no session.
                properties:
                  key:
                    default: password
                    description: Key is the value's.
                    maxLength: 253
                    type: string
                  name:
                    description: Name is the Secret's.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              port:
                default: 179
                description: Port is where the peer listens.
                format: int32
                maximum: 65535
                minimum: 1
                type: integer
              restartSeconds:
                default: 120
                description: |-
                  RestartSeconds is how long the peer should keep a node's routes while its agent restarts (RFC 4724).
                  With 0, neither side keeps the other's.
                format: int32
                maximum: 4095
                minimum: 0
                type: integer
              source:
                default: TunnelAddress
                description: 'Source is the node''s end of a session over IPv6: its
                  tunnel address, or whichever its routes choose.'
                enum:
                - TunnelAddress
                - AnyAddress
                type: string
            required:
            - address
            - asn
            type: object
          status:
            description: BGPPeerStatus sums up what the nodes report.
            properties:
              conditions:
                description: 'Conditions holds Ready: every selected node has an established
                  session.'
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
              establishedNodes:
                description: EstablishedNodes counts those that have.
                format: int32
                type: integer
              selectedNodes:
                description: SelectedNodes counts the nodes that should have a session.
                format: int32
                type: integer
              sessions:
                description: Sessions shows up to 32 of them, those in trouble first.
                  Each node's SRNodeStatus has the rest, with counts of routes.
                items:
                  description: NodeSession is one node's session with a BGPPeer.
                  properties:
                    message:
                      description: Message is the cause of State, in a sentence.
                      type: string
                    node:
                      description: Node is the node's name.
                      type: string
                    reason:
                      description: Reason is the cause of State, in one word.
                      type: string
                    state:
                      description: State is the session's.
                      enum:
                      - Established
                      - Restarting
                      - Down
                      - Pending
                      type: string
                  required:
                  - message
                  - node
                  - reason
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
