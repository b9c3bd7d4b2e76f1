---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: topologies.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: Topology
    listKind: TopologyList
    plural: topologies
    shortNames:
    - topo
    singular: topology
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.routers
      name: Routers
      type: integer
    - jsonPath: .status.attachedNodes
      name: Nodes
      type: integer
    - jsonPath: .status.failedLinks
      name: Failed Links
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
          Topology describes the backbone as its IGP sees it, and says where the nodes attach. Lanes' paths are computed
          from it. A cluster has one in force: the oldest.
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
            description: TopologySpec is one IGP area. Its routers, links and risk
              groups all have different names.
            properties:
              links:
                description: Links join the routers. Each carries both directions.
                items:
                  description: Link joins two routers.
                  properties:
                    a:
                      description: A is one end.
                      properties:
                        metric:
                          description: Metric replaces the link's for packets that
                            leave from this end.
                          format: int32
                          maximum: 16777215
                          minimum: 1
                          type: integer
                        router:
                          description: Router is the router's name.
                          maxLength: 255
                          minLength: 1
                          type: string
                        sid:
                          description: SID is the router's End.X SID for the link.
                            The IGP must route it to the router.
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IPv6 address, such as fcff:5::1
                            rule: isIP(self) && ip(self).family() == 6
                      required:
                      - router
                      type: object
                    b:
                      description: B is the other.
                      properties:
                        metric:
                          description: Metric replaces the link's for packets that
                            leave from this end.
                          format: int32
                          maximum: 16777215
                          minimum: 1
                          type: integer
                        router:
                          description: Router is the router's name.
                          maxLength: 255
                          minLength: 1
                          type: string
                        sid:
                          description: SID is the router's End.X SID for the link.
                            The IGP must route it to the router.
                          maxLength: 45
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IPv6 address, such as fcff:5::1
                            rule: isIP(self) && ip(self).family() == 6
                      required:
                      - router
                      type: object
                    latency:
                      description: Latency is the time to cross it, one way, such
                        as 1.5ms. Omitted, it counts as none.
                      maxLength: 16
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number and a unit with no space between,
                          such as 20ms, 250us or 1s
                        rule: self.matches('^[0-9]{1,7}([.][0-9]+)?(us|µs|ms|s)$')
                    metric:
                      default: 10
                      description: Metric is the IGP's.
                      format: int32
                      maximum: 16777215
                      minimum: 1
                      type: integer
                    name:
                      description: Name is what Lanes call it. Omitted, it is the
                        routers' names with a hyphen, such as r2-r7.
                      maxLength: 255
                      minLength: 1
                      type: string
                    riskGroups:
                      description: RiskGroups name what it shares with other links
                        and would fail with, such as a duct (SRLGs).
                      items:
                        description: TopologyName names a router, a link or a risk
                          group.
                        maxLength: 255
                        minLength: 1
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - a
                  - b
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-type: atomic
              routers:
                description: Routers are all that the IGP may lead a packet through,
                  with or without SRv6.
                items:
                  description: Router is one router of the backbone.
                  properties:
                    name:
                      description: Name is what Lanes and links call it.
                      maxLength: 255
                      minLength: 1
                      type: string
                    nodeSelector:
                      description: NodeSelector selects further nodes that attach
                        to it.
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
                    nodes:
                      description: Nodes names the nodes that attach to it.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 5000
                      type: array
                      x-kubernetes-list-type: atomic
                    sid:
                      description: SID is its End SID, compressed or not. A router
                        without one can be passed, but cannot be a waypoint.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                  required:
                  - name
                  type: object
                maxItems: 2000
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - routers
            type: object
          status:
            description: TopologyStatus is what the nodes have found of the backbone.
            properties:
              attachedNodes:
                description: AttachedNodes counts the nodes that have a router. Each
                  SRNode names its own.
                format: int32
                type: integer
              conditions:
                description: 'Conditions holds Ready: the Topology is valid and in
                  force.'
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
              failedLinks:
                description: FailedLinks counts the links that are Down or Recovering.
                  Computed paths keep off them.
                format: int32
                type: integer
              links:
                description: 'Links are those that a node probes: every one with an
                  End.X SID at both ends.'
                items:
                  description: LinkReport is what probes have shown of one link of
                    the Topology.
                  properties:
                    delay:
                      description: Delay is the measured time to cross the link, one
                        way.
                      type: string
                    liveness:
                      description: Liveness is Unknown while the near router itself
                        does not answer.
                      enum:
                      - Up
                      - Down
                      - Recovering
                      - Unknown
                      type: string
                    name:
                      description: Name is the link's.
                      type: string
                  required:
                  - liveness
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              routers:
                description: Routers counts the routers.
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
