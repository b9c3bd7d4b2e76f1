---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: networks.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: Network
    listKind: NetworkList
    plural: networks
    shortNames:
    - srnet
    singular: network
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cidrs
      name: CIDRs
      type: string
    - jsonPath: .spec.dataplane
      name: Dataplane
      type: string
    - jsonPath: .status.number
      name: Number
      type: integer
    - jsonPath: .status.pods
      name: Pods
      type: integer
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.importedRoutes
      name: Imported
      priority: 1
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
          Network is a tenant network, with a routing table, addresses and SIDs of its own. Pods join it by the annotation
          sixlane.dev/networks, or under Multus by a NetworkAttachmentDefinition.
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
            description: NetworkSpec says what addresses a network has, who may join
              it, and which VPN it is a site of.
            properties:
              announceable:
                description: Announceable are the ranges within which a pod may announce
                  prefixes, to act as their router.
                items:
                  description: CIDR is an address range of either family, such as
                    10.244.1.0/24.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a range, such as 10.244.1.0/24
                    rule: isCIDR(self)
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              cidrs:
                description: CIDRs hold the pods' addresses. An interface gets one
                  of each family here. They may overlap any other network's.
                items:
                  description: CIDR is an address range of either family, such as
                    10.244.1.0/24.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a range, such as 10.244.1.0/24
                    rule: isCIDR(self)
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              dataplane:
                default: eBPF
                description: DataPlane forwards the network's packets. A node that
                  runs no VPP uses eBPF either way. It is fixed while there are pods.
                enum:
                - eBPF
                - VPP
                type: string
              namespaceSelector:
                description: NamespaceSelector selects the namespaces whose pods and
                  Services may join. {} selects all; omitted, it does too.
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
                x-kubernetes-validations:
                - message: an operator is In or NotIn with values, or Exists or DoesNotExist
                    without
                  rule: '!has(self.matchExpressions) || self.matchExpressions.all(e,
                    e.operator in (has(e.values) && size(e.values) > 0 ? [''In'',
                    ''NotIn''] : [''Exists'', ''DoesNotExist'']))'
              routes:
                description: Routes are further ranges that every pod sends by this
                  network, such as those of the VPN's other sites.
                items:
                  description: CIDR is an address range of either family, such as
                    10.244.1.0/24.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a range, such as 10.244.1.0/24
                    rule: isCIDR(self)
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              vpn:
                description: VPN makes the network a site of a BGP VPN over SRv6 (RFC
                  9252). It needs the chart's locators.routable.
                properties:
                  color:
                    description: Color goes on the network's own routes, so that routers
                      steer what they send us into their SR policies of it.
                    format: int64
                    maximum: 4294967295
                    minimum: 1
                    type: integer
                  distinguisher:
                    description: |-
                      Distinguisher is the route distinguisher of every node. Omitted, each has its own, ROUTER-ID:NUMBER, so that a
                      route reflector passes on all the routes to a Service and not only the best.
                    maxLength: 26
                    type: string
                    x-kubernetes-validations:
                    - message: must be ASN:NUMBER or IPV4:NUMBER, such as 64512:100
                      rule: self.matches('^([0-9]{1,10}|[0-9]{1,3}([.][0-9]{1,3}){3}):[0-9]{1,10}$')
                  exportTargets:
                    description: ExportTargets go on the network's own routes. With
                      none, nothing is advertised.
                    items:
                      description: 'AssignedNumber is a route target or a route distinguisher:
                        ASN:NUMBER or IPV4:NUMBER (RFC 4364 §4.2).'
                      maxLength: 26
                      type: string
                      x-kubernetes-validations:
                      - message: must be ASN:NUMBER or IPV4:NUMBER, such as 64512:100
                        rule: self.matches('^([0-9]{1,10}|[0-9]{1,3}([.][0-9]{1,3}){3}):[0-9]{1,10}$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  importTargets:
                    description: 'ImportTargets select the routes to take: those with
                      any of these route targets.'
                    items:
                      description: 'AssignedNumber is a route target or a route distinguisher:
                        ASN:NUMBER or IPV4:NUMBER (RFC 4364 §4.2).'
                      maxLength: 26
                      type: string
                      x-kubernetes-validations:
                      - message: must be ASN:NUMBER or IPV4:NUMBER, such as 64512:100
                        rule: self.matches('^([0-9]{1,10}|[0-9]{1,3}([.][0-9]{1,3}){3}):[0-9]{1,10}$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: a VPN needs importTargets or exportTargets
                  rule: (has(self.importTargets) && size(self.importTargets) > 0)
                    || (has(self.exportTargets) && size(self.exportTargets) > 0)
            required:
            - cidrs
            type: object
          status:
            description: NetworkStatus is the controller's summary of a network. The
              details are in its NetworkShares.
            properties:
              conditions:
                description: Conditions are Ready, which says that pods can join,
                  and Degraded.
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
              importedRoutes:
                description: ImportedRoutes counts the prefixes taken from the VPN,
                  on the node that has the fewest.
                format: int64
                type: integer
              nodes:
                format: int32
                type: integer
              number:
                description: Number stands for the network in the data plane, and
                  chooses its SIDs in each locator. It is kept for life.
                format: int32
                type: integer
              pods:
                description: Pods counts those that have joined, and Nodes the nodes
                  that they are on.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Network's name can have 63 characters
          rule: self.metadata.name.size() <= 63
        - message: while a Network has pods, its cidrs can only grow
          rule: '!has(oldSelf.status) || !has(oldSelf.status.pods) || oldSelf.status.pods
            == 0 || oldSelf.spec.cidrs.all(old, self.spec.cidrs.exists(c, !isCIDR(c)
            || cidr(c).containsCIDR(old)))'
        - message: while a Network has pods, its dataplane cannot change
          rule: '!has(oldSelf.status) || !has(oldSelf.status.pods) || oldSelf.status.pods
            == 0 || self.spec.dataplane == oldSelf.spec.dataplane'
    served: true
    storage: true
    subresources:
      status: {}
