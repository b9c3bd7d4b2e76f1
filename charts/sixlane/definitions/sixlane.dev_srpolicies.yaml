---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: srpolicies.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: SRPolicy
    listKind: SRPolicyList
    plural: srpolicies
    shortNames:
    - srp
    singular: srpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.endpoint
      name: Endpoint
      type: string
    - jsonPath: .spec.endpointRouter
      name: Router
      type: string
    - jsonPath: .spec.color
      name: Color
      type: integer
    - jsonPath: .status.activeHeadends
      name: Active
      type: integer
    - jsonPath: .status.selectedHeadends
      name: Headends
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
          SRPolicy offers candidate paths from some nodes (the headends) to one endpoint. On each headend, the paths of
          all SRPolicies with the same colour and endpoint compete, and the best valid one carries the traffic (RFC 9256).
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
            description: SRPolicySpec says which traffic takes which paths.
            properties:
              bindingSID:
                description: BindingSID asks for a particular binding SID. Omitted,
                  each headend picks one from its locator.
                maxLength: 45
                type: string
                x-kubernetes-validations:
                - message: must be an IPv6 address, such as fcff:5::1
                  rule: isIP(self) && ip(self).family() == 6
              color:
                description: Color tells apart several SR policies to one endpoint.
                  The one with no colour carries what is in no Lane.
                format: int64
                maximum: 4294967295
                minimum: 0
                type: integer
              dropUponInvalid:
                description: DropUponInvalid drops the traffic while no path is valid.
                  Otherwise it takes the underlay's own path.
                type: boolean
              encapsulation:
                default: H.Encaps
                description: |-
                  Encapsulation is the headend behaviour of RFC 8986 §5. H.Encaps.Red leaves the first waypoint out of the
                  SRH and saves 16 bytes, but not every router accepts it.
                enum:
                - H.Encaps
                - H.Encaps.Red
                type: string
              endpoint:
                description: |-
                  Endpoint is where the paths lead: a node's name or its IPv6 address, or the address of a node of another
                  cluster that advertises its tunnels in BGP.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: must be a node's name or an IPv6 address
                  rule: 'isIP(self) ? ip(self).family() == 6 : self.matches(''^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'')'
              endpointRouter:
                description: EndpointRouter, in place of Endpoint, offers the paths
                  to every node that attaches to this router of the Topology.
                maxLength: 255
                minLength: 1
                type: string
              family:
                description: Family keeps the paths to the pods' traffic of one family.
                  Omitted, they carry both.
                enum:
                - IPv4
                - IPv6
                type: string
              headendRouter:
                description: HeadendRouter keeps to those of the headends that attach
                  to this router of the Topology.
                maxLength: 255
                minLength: 1
                type: string
              headends:
                description: |-
                  Headends selects the Nodes that use the paths. Omitted, it selects every node.
                  The endpoint is never its own headend.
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
              paths:
                description: Paths are the candidates.
                items:
                  description: CandidatePath is one way to the endpoint. It is valid
                    while one of its segment lists is.
                  properties:
                    discriminator:
                      description: Discriminator breaks a tie in preference; the higher
                        wins.
                      format: int64
                      maximum: 4294967295
                      minimum: 0
                      type: integer
                    name:
                      description: Name labels the path in status and traces.
                      maxLength: 63
                      type: string
                    preference:
                      default: 100
                      description: Preference ranks the path; the highest valid one
                        wins.
                      format: int64
                      maximum: 4294967295
                      minimum: 0
                      type: integer
                    segmentLists:
                      description: SegmentLists share the path's flows by weight.
                      items:
                        description: SegmentList is a sequence of waypoints.
                        properties:
                          returnSegments:
                            description: ReturnSegments are the waypoints by which
                              probes come back. Omitted, they are Segments in reverse.
                            items:
                              description: IPv6Address is an IPv6 address or SID,
                                such as fcff:5::1.
                              maxLength: 45
                              type: string
                              x-kubernetes-validations:
                              - message: must be an IPv6 address, such as fcff:5::1
                                rule: isIP(self) && ip(self).family() == 6
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          segments:
                            description: |-
                              Segments are the waypoints' SIDs in the order of travel. The headend appends the tunnel to the endpoint,
                              so an empty list is the underlay's own path.
                            items:
                              description: IPv6Address is an IPv6 address or SID,
                                such as fcff:5::1.
                              maxLength: 45
                              type: string
                              x-kubernetes-validations:
                              - message: must be an IPv6 address, such as fcff:5::1
                                rule: isIP(self) && ip(self).family() == 6
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          weight:
                            default: 1
                            description: Weight is the list's share of the flows.
                              A list of weight 0 is invalid, which drains it.
                            format: int64
                            maximum: 4294967295
                            minimum: 0
                            type: integer
                        required:
                        - segments
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - segmentLists
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              preferFaster:
                description: PreferFaster lets a path that measures clearly faster
                  go ahead of this SRPolicy's more preferred ones.
                type: boolean
              probe:
                description: Probe has the headends probe each list, and pass over
                  those that do not answer. Omitted, it is true.
                type: boolean
            required:
            - paths
            type: object
            x-kubernetes-validations:
            - message: only an SRPolicy with no color can have a family
              rule: '!has(self.family) || !has(self.color) || self.color == 0'
            - message: needs either an endpoint or an endpointRouter
              rule: has(self.endpoint) != has(self.endpointRouter)
            - message: a bindingSID leads to one endpoint, so it cannot go with an
                endpointRouter
              rule: '!has(self.endpointRouter) || !has(self.bindingSID)'
          status:
            description: SRPolicyStatus sums up what the headends report.
            properties:
              activeHeadends:
                description: ActiveHeadends counts those on which one of its paths
                  carries the traffic.
                format: int32
                type: integer
              conditions:
                description: 'Conditions holds Ready: every selected headend has a
                  valid path from this SRPolicy.'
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
              headends:
                description: Headends shows up to 32 of them, those in trouble first.
                  Each node's SRNodeStatus has the rest.
                items:
                  description: HeadendStatus is the fate of an SRPolicy's best path
                    on one headend.
                  properties:
                    bindingSID:
                      description: BindingSID steers packets from the SR domain into
                        the SR policy on this headend.
                      type: string
                    message:
                      description: Message is the cause of State, in a sentence.
                      type: string
                    node:
                      description: Node is the headend.
                      type: string
                    path:
                      description: Path is the path's name, or else its place in the
                        spec.
                      type: string
                    reason:
                      description: Reason is the cause of State, in one word.
                      type: string
                    state:
                      description: State is the outcome of selection.
                      enum:
                      - Active
                      - Standby
                      - Invalid
                      - Pending
                      type: string
                    warnings:
                      description: Warnings name the SRPolicy's other paths and lists,
                        or its binding SID, that this headend cannot use.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - message
                  - node
                  - reason
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              selectedHeadends:
                description: SelectedHeadends counts the nodes that the SRPolicy applies
                  to.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
