---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: lanes.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: Lane
    listKind: LaneList
    plural: lanes
    singular: lane
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.color
      name: Color
      type: integer
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .spec.network
      name: Network
      priority: 1
      type: string
    - jsonPath: .spec.path.optimize
      name: Optimize
      type: string
    - jsonPath: .status.pods
      name: Pods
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
          Lane gives some pods' traffic a colour, so that it takes the SR policies of that colour. With a path, the
          controller computes those SR policies from the Topology.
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
            description: 'LaneSpec says which packets are in the Lane: those that
              match all of from, to, ports and dscp.'
            properties:
              color:
                description: Color names the SR policies that carry the traffic.
                format: int64
                maximum: 4294967295
                minimum: 1
                type: integer
              dscp:
                description: DSCP narrows the Lane to packets with one of these code
                  points, such as 46 for EF.
                items:
                  format: int32
                  maximum: 63
                  minimum: 0
                  type: integer
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              fallback:
                default: Default
                description: |-
                  Fallback says what happens while the colour has no valid path to a node: the traffic takes the path of
                  uncoloured traffic (Default), or is dropped (Drop).
                enum:
                - Default
                - Drop
                type: string
              from:
                description: From selects the pods that send. {} selects every pod.
                properties:
                  namespaceSelector:
                    description: NamespaceSelector selects by the labels of the pod's
                      namespace.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                    x-kubernetes-validations:
                    - message: an operator is In or NotIn with values, or Exists or
                        DoesNotExist without
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                        ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
                  podSelector:
                    description: PodSelector selects by the pod's own labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                    x-kubernetes-validations:
                    - message: an operator is In or NotIn with values, or Exists or
                        DoesNotExist without
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                        ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
                type: object
              network:
                description: Network names the tenant network whose traffic it colours.
                  Omitted, that is the default pod network.
                maxLength: 63
                type: string
              path:
                description: Path says what the computed paths must be like. Omitted,
                  the Lane takes the SR policies that others provide.
                properties:
                  avoid:
                    description: Avoid names what no packet may pass.
                    items:
                      description: TopologyName names a router, a link or a risk group.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  include:
                    description: |-
                      Include names what every packet must pass, in this order from one end or the other. One link of a risk
                      group is enough.
                    items:
                      description: TopologyName names a router, a link or a risk group.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  maxLatency:
                    description: MaxLatency bounds the sum of the latencies that the
                      Topology states, one way, such as 20ms.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number and a unit with no space between,
                        such as 20ms, 250us or 1s
                      rule: self.matches('^[0-9]{1,7}([.][0-9]+)?(us|µs|ms|s)$')
                  optimize:
                    default: Metric
                    description: Optimize says what to have least of. With Latency,
                      the headends also prefer the path that measures faster.
                    enum:
                    - Metric
                    - Latency
                    - Hops
                    type: string
                  protect:
                    description: Protect adds a backup that has as little in common
                      with the primary path as the Topology allows.
                    type: boolean
                  strict:
                    description: Strict pins every link by its End.X SID, so that
                      the IGP cannot lead a packet another way after a failure.
                    type: boolean
                type: object
              ports:
                description: Ports narrows the Lane to some protocols and destination
                  ports. For a Service, that is the backend's port.
                items:
                  description: LanePort is a protocol, or some of its ports.
                  properties:
                    endPort:
                      description: EndPort makes a range, from Port up to and including
                        this one.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    port:
                      description: Port is the destination port. Omitted, any will
                        do.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    protocol:
                      default: TCP
                      description: Protocol is TCP, UDP, SCTP, or ICMP of either family.
                      enum:
                      - TCP
                      - UDP
                      - SCTP
                      - ICMP
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: endPort needs a port, and cannot be below it
                    rule: '!has(self.endPort) || (has(self.port) && self.endPort >=
                      self.port)'
                  - message: ICMP has no ports
                    rule: self.protocol != 'ICMP' || !has(self.port)
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              priority:
                default: 0
                description: Priority decides between Lanes that match the same packet.
                  The highest wins, and then the first by name.
                format: int32
                type: integer
              replies:
                default: true
                description: Replies puts the packets that come back in the Lane too.
                type: boolean
              to:
                description: To narrows the Lane to some destinations. For a Service,
                  that is the backend. Omitted, any will do.
                properties:
                  cidrs:
                    description: 'CIDRs are ranges of the Lane''s network: of this
                      cluster, of one that it peers with, or of a VPN.'
                    items:
                      description: CIDR is an address range of either family, such
                        as 10.244.1.0/24.
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range, such as 10.244.1.0/24
                        rule: isCIDR(self)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaceSelector:
                    description: NamespaceSelector selects by the labels of the pod's
                      namespace.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                    x-kubernetes-validations:
                    - message: an operator is In or NotIn with values, or Exists or
                        DoesNotExist without
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                        ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
                  podSelector:
                    description: PodSelector selects by the pod's own labels.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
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
                    x-kubernetes-validations:
                    - message: an operator is In or NotIn with values, or Exists or
                        DoesNotExist without
                      rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                        e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                        ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
                type: object
            required:
            - color
            - from
            type: object
          status:
            description: LaneStatus sums up the Lane's paths, and what their headends
              measure.
            properties:
              conditions:
                description: 'Conditions holds Ready: the Lane has a valid path wherever
                  it needs one.'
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
              omittedRoutes:
                format: int32
                type: integer
              pods:
                description: Pods counts those that From selects.
                format: int32
                type: integer
              routes:
                description: Routes shows up to 32 pairs of routers, those in trouble
                  first. OmittedRoutes counts the rest.
                items:
                  description: LaneRoute is how a Lane gets from the nodes at one
                    router to those at another.
                  properties:
                    from:
                      description: From is the router of the headends.
                      type: string
                    paths:
                      description: Paths are the computed ones, the primary first,
                        and then any other of the colour that a headend has chosen.
                      items:
                        description: LanePath is one path of a LaneRoute.
                        properties:
                          latency:
                            description: Latency is the sum of the latencies that
                              the Topology gives its links.
                            type: string
                          links:
                            description: Links are those that its packets may cross.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          liveness:
                            description: Liveness says whether probes come back.
                            enum:
                            - Up
                            - Down
                            - Recovering
                            - Unknown
                            type: string
                          lossPercent:
                            description: LossPercent is the share of the latest probes
                              that did not come back.
                            format: int32
                            type: integer
                          metric:
                            description: Metric is the sum of its links' metrics.
                            format: int64
                            type: integer
                          name:
                            description: Name is the candidate path's, such as primary
                              or backup.
                            type: string
                          roundTrip:
                            description: RoundTrip is the median time that the latest
                              probes took, there and back.
                            type: string
                          routers:
                            description: Routers are those that the path passes, in
                              order, both ends included.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          segments:
                            description: Segments are its waypoints, before compression.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          source:
                            description: Source is where the path comes from, as KIND/NAME.
                            type: string
                          state:
                            description: State is Active if the path carries the traffic
                              of any headend.
                            enum:
                            - Active
                            - Standby
                            - Invalid
                            - Pending
                            type: string
                        required:
                        - name
                        - source
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    problem:
                      description: Problem says why there is no path, or no backup.
                      type: string
                    shared:
                      description: Shared names the routers, links and risk groups
                        that the primary path and the backup have in common.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    to:
                      description: To is the router of the endpoints.
                      type: string
                  required:
                  - from
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Lane's name can have 63 characters
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}
