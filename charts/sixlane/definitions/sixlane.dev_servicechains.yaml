---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: servicechains.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: ServiceChain
    listKind: ServiceChainList
    plural: servicechains
    shortNames:
    - chain
    singular: servicechain
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.payload
      name: Payload
      type: string
    - jsonPath: .spec.dataplane
      name: Dataplane
      type: string
    - jsonPath: .status.summary
      name: Hops
      type: string
    - jsonPath: .status.clients
      name: Clients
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
          ServiceChain leads its clients' traffic through a sequence of network functions, and the answers back through the
          same. A pod is a client by the annotation sixlane.dev/chains, and a function by its labels.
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
            description: ServiceChainSpec says which functions a chain has, and who
              may use it.
            properties:
              cidrs:
                description: CIDRs hold the addresses of the clients and the hops,
                  one of each family here. They may overlap any other range.
                items:
                  description: CIDR is an address range of either family, such as
                    10.244.1.0/24.
                  maxLength: 49
                  type: string
                  x-kubernetes-validations:
                  - message: must be a range, such as 10.244.1.0/24
                    rule: isCIDR(self)
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              color:
                description: Color steers what passes between nodes into the SR policies
                  of that colour, such as a Lane's.
                format: int64
                maximum: 4294967295
                minimum: 1
                type: integer
              dataplane:
                default: eBPF
                description: |-
                  DataPlane forwards the chain's packets, and cannot change. A node that runs no VPP uses eBPF either way. With VPP,
                  one replica of each hop takes the traffic, and a chain of Ethernet has one client.
                enum:
                - eBPF
                - VPP
                type: string
              entries:
                description: |-
                  Entries let clients with certain labels in their annotation skip the first hops. The first that matches decides.
                  Any other client enters at the first hop.
                items:
                  description: ChainEntry is a place where clients may enter a chain.
                  properties:
                    hop:
                      description: Hop is the first that such a client's traffic meets.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels must all be among those of the client's
                        annotation, as in intranet@eth2?trusted=yes.
                      maxProperties: 16
                      minProperties: 1
                      type: object
                  required:
                  - hop
                  - labels
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              hops:
                description: Hops are the functions, from the clients' end. There
                  can be 16.
                items:
                  description: Hop is one function of a chain.
                  properties:
                    bypassable:
                      description: Bypassable lets traffic skip the hop while it has
                        no ready replica. Otherwise it is dropped.
                      type: boolean
                    color:
                      description: Color takes the place of the chain's, between this
                        hop and what comes before it.
                      format: int64
                      maximum: 4294967295
                      minimum: 1
                      type: integer
                    in:
                      description: |-
                        In names the interface towards the clients, "in" by default, and Out the other, "out". The last hop has no Out.
                        A name that starts with "memif" makes it one, which needs the dataplane VPP.
                      maxLength: 15
                      pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                      type: string
                    mode:
                      description: |-
                        Mode is Route by default. With the payload Ethernet only the last hop can be, and the others are Bare by default.
                        So is a hop with memifs, unless it is the last. It cannot be Bridge.
                      enum:
                      - Route
                      - Bridge
                      - Bare
                      type: string
                    name:
                      description: Name is the hop's own.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    out:
                      description: InterfaceName is that of an interface in a pod,
                        such as eth1.
                      maxLength: 15
                      pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                      type: string
                    podSelector:
                      description: PodSelector selects its replicas, in the chain's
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
                    preferLocal:
                      description: PreferLocal gives a new flow a replica on the node
                        that it comes from, if there is one.
                      type: boolean
                    remote:
                      description: Remote is what another cluster's chain has in status.published.
                        Such a hop comes last.
                      items:
                        description: PublishedSID is one way into a published chain.
                        properties:
                          sid:
                            description: SID leads to the chain's first hop.
                            maxLength: 45
                            type: string
                            x-kubernetes-validations:
                            - message: must be an IPv6 address, such as fcff:5::1
                              rule: isIP(self) && ip(self).family() == 6
                          via:
                            description: Via is the address of the node that serves
                              it. It may be left out where the SID itself is routed.
                            maxLength: 45
                            type: string
                            x-kubernetes-validations:
                            - message: must be an IPv6 address, such as fcff:5::1
                              rule: isIP(self) && ip(self).family() == 6
                        required:
                        - sid
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a hop needs either podSelector or remote
                    rule: has(self.podSelector) != has(self.remote)
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: two hops have one name, which would be a loop
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              namespaceSelector:
                description: NamespaceSelector selects the namespaces, besides the
                  chain's own, whose pods may be clients. {} selects all.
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
              payload:
                default: IP
                description: Payload is IP or Ethernet.
                enum:
                - IP
                - Ethernet
                type: string
              publish:
                description: Publish gives the chain SIDs by which another cluster's
                  chain can go on into it. They appear in the status.
                properties:
                  clients:
                    description: Clients are the ranges of the other clusters' clients,
                      which the hops route back into the chain.
                    items:
                      description: CIDR is an address range of either family, such
                        as 10.244.1.0/24.
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range, such as 10.244.1.0/24
                        rule: isCIDR(self)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  nodeSelector:
                    description: NodeSelector selects the nodes that may serve its
                      SIDs, of which up to four do. Omitted, it selects all.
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
                type: object
              routes:
                description: Routes are further ranges that clients send by the chain,
                  such as those behind its last hop.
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
            required:
            - hops
            type: object
            x-kubernetes-validations:
            - message: a chain with the payload IP needs cidrs
              rule: (has(self.payload) && self.payload == 'Ethernet') || (has(self.cidrs)
                && size(self.cidrs) > 0)
            - message: a chain with the dataplane VPP cannot be published
              rule: self.dataplane != 'VPP' || !has(self.publish)
            - message: a chain with the dataplane VPP cannot have a remote hop
              rule: self.dataplane != 'VPP' || self.hops.all(hop, !has(hop.remote))
          status:
            description: ServiceChainStatus is the controller's summary of a chain.
              Its clients' details are in its ChainWiring.
            properties:
              clients:
                description: Clients counts the clients' interfaces.
                format: int32
                type: integer
              conditions:
                description: Conditions are Ready, which says that the chain carries
                  traffic from end to end, and Degraded.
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
              hops:
                description: Hops are those that are in force.
                items:
                  description: HopStatus is one hop, with its replicas.
                  properties:
                    addresses:
                      description: Addresses are those that all its replicas have
                        on their In interface.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    bypassed:
                      description: Bypassed says that traffic skips the hop.
                      type: boolean
                    name:
                      description: Name is the hop's.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    ready:
                      description: Ready counts the replicas that take new flows,
                        or a remote hop's SIDs.
                      format: int32
                      type: integer
                    replicas:
                      description: Replicas are the pods that it selects.
                      items:
                        description: ReplicaStatus is one pod of a hop.
                        properties:
                          in:
                            description: In and Out are its interfaces. What it receives
                              by one and does not send by the other, it has kept or
                              dropped.
                            properties:
                              received:
                                description: Received and Sent are as the pod sees
                                  them, since it got the interface.
                                properties:
                                  bytes:
                                    format: int64
                                    type: integer
                                  packets:
                                    format: int64
                                    type: integer
                                required:
                                - bytes
                                - packets
                                type: object
                              sent:
                                description: Traffic is a count of packets, and of
                                  their frames' bytes. A GSO packet counts once, as
                                  on any virtual interface.
                                properties:
                                  bytes:
                                    format: int64
                                    type: integer
                                  packets:
                                    format: int64
                                    type: integer
                                required:
                                - bytes
                                - packets
                                type: object
                              sid:
                                description: SID leads to it.
                                type: string
                            required:
                            - sid
                            type: object
                          node:
                            description: Node is the one that it runs on.
                            type: string
                          out:
                            description: PortStatus is one interface on a chain.
                            properties:
                              received:
                                description: Received and Sent are as the pod sees
                                  them, since it got the interface.
                                properties:
                                  bytes:
                                    format: int64
                                    type: integer
                                  packets:
                                    format: int64
                                    type: integer
                                required:
                                - bytes
                                - packets
                                type: object
                              sent:
                                description: Traffic is a count of packets, and of
                                  their frames' bytes. A GSO packet counts once, as
                                  on any virtual interface.
                                properties:
                                  bytes:
                                    format: int64
                                    type: integer
                                  packets:
                                    format: int64
                                    type: integer
                                required:
                                - bytes
                                - packets
                                type: object
                              sid:
                                description: SID leads to it.
                                type: string
                            required:
                            - sid
                            type: object
                          pod:
                            description: Pod is its name.
                            type: string
                          problem:
                            description: Problem says why it is Refused.
                            type: string
                          state:
                            description: State is Ready, Standby, Draining, NotReady,
                              Pending or Refused.
                            type: string
                        required:
                        - node
                        - pod
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - ready
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              published:
                description: Published is what another cluster's chain takes as a
                  hop's remote.
                items:
                  description: PublishedSID is one way into a published chain.
                  properties:
                    sid:
                      description: SID leads to the chain's first hop.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                    via:
                      description: Via is the address of the node that serves it.
                        It may be left out where the SID itself is routed.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                  required:
                  - sid
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              summary:
                description: Summary has each hop and its ready replicas, such as
                  "firewall(3) > gateway(1)".
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a ServiceChain's name can have 63 characters
          rule: self.metadata.name.size() <= 63
        - message: a ServiceChain's dataplane cannot change
          rule: self.spec.dataplane == oldSelf.spec.dataplane
    served: true
    storage: true
    subresources:
      status: {}
