---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: srnodes.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: SRNode
    listKind: SRNodeList
    plural: srnodes
    shortNames:
    - srn
    singular: srnode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.dataPlanes[0].address
      name: Address
      type: string
    - jsonPath: .spec.dataPlanes[0].locator
      name: Locator
      type: string
    - jsonPath: .spec.podBlocks
      name: Pod Blocks
      type: string
    - jsonPath: .spec.dataPlanes[0].encapsulation
      name: Encapsulation
      type: string
    - jsonPath: .spec.dataPlanes[?(@.name=="VPP")].address
      name: VPP Address
      priority: 1
      type: string
    - jsonPath: .spec.dataPlanes[?(@.name=="VPP")].locator
      name: VPP Locator
      priority: 1
      type: string
    - jsonPath: .spec.dataPlanes[0].ipv4Address
      name: IPv4 Address
      priority: 1
      type: string
    - jsonPath: .spec.router
      name: Router
      priority: 1
      type: string
    - jsonPath: .spec.routerID
      name: Router ID
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SRNode is what the cluster knows of one Node: its pod blocks, and where to send their traffic.
          The controller makes it, under the Node's name. Every node watches it, so it changes rarely.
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
            description: SRNodeSpec is a node's share of the cluster's addresses.
            properties:
              dataPlanes:
                description: 'DataPlanes says how to reach each of the node''s data
                  planes: eBPF, and then VPP if it runs that.'
                items:
                  description: DataPlane is one SRv6 endpoint on a node.
                  properties:
                    address:
                      description: Address is where tunnels to the data plane end.
                        It appears once the node serves its SIDs, if it has IPv6.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                    alsoSends:
                      description: AlsoSends are the other encapsulations in which
                        it sends to some node. Every node goes on accepting these.
                      items:
                        description: 'Tunnel is how pod traffic crosses the underlay:
                          a value of the chart''s encapsulation.'
                        enum:
                        - srv6
                        - ipip
                        - vxlan
                        - none
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: set
                    crossSubnet:
                      description: CrossSubnet lets the nodes of its own subnet send
                        with no encapsulation.
                      type: boolean
                    defaultNetwork:
                      description: DefaultNetwork says of VPP that it serves the default
                        pod network, in place of eBPF.
                      type: boolean
                    encapsulation:
                      description: Encapsulation is what other nodes put its traffic
                        in. If omitted, it is srv6.
                      enum:
                      - srv6
                      - ipip
                      - vxlan
                      - none
                      type: string
                    ipv4Address:
                      description: IPv4Address is where tunnels over IPv4 end, if
                        the node has one.
                      maxLength: 15
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv4 address
                        rule: isIP(self) && ip(self).family() == 4
                    locator:
                      description: Locator is the prefix of the data plane's SIDs.
                        A node keeps it for life.
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range, such as 10.244.1.0/24
                        rule: isCIDR(self)
                    name:
                      description: Name is the kind of data plane.
                      enum:
                      - eBPF
                      - VPP
                      type: string
                    routable:
                      description: Routable says, under none, that the underlay routes
                        its pod blocks to it from other subnets.
                      type: boolean
                    sids:
                      description: |-
                        SIDs are the segments that the data plane serves, other than binding SIDs. Tunnels end in the first of each
                        behaviour; any others are the localsids of the node's ConfigMap.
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
                            description: Behavior is what the node does with a packet
                              sent to it.
                            enum:
                            - End
                            - End.DT4
                            - End.DT6
                            - Probe
                            type: string
                          network:
                            description: Network is the number of the network that
                              it delivers into. The default pod network is 0.
                            format: int32
                            minimum: 0
                            type: integer
                        required:
                        - address
                        - behavior
                        type: object
                      maxItems: 4096
                      type: array
                      x-kubernetes-list-type: atomic
                    supports:
                      description: Supports are those that it could send. No node
                        changes to one that another lacks. If omitted, it is srv6
                        alone.
                      items:
                        description: 'Tunnel is how pod traffic crosses the underlay:
                          a value of the chart''s encapsulation.'
                        enum:
                        - srv6
                        - ipip
                        - vxlan
                        - none
                        type: string
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: set
                    vxlanPort:
                      description: VXLANPort is the UDP port, under vxlan.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                  required:
                  - locator
                  - name
                  type: object
                maxItems: 4
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              idleLocator:
                description: IdleLocator is that of a VPP which the node no longer
                  runs. No other node gets it.
                maxLength: 49
                type: string
                x-kubernetes-validations:
                - message: must be a range, such as 10.244.1.0/24
                  rule: isCIDR(self)
              linkProbes:
                description: LinkProbes are the links of the Topology that the node
                  watches over.
                items:
                  description: |-
                    LinkProbe asks a node to probe one link of the Topology: it sends one probe to the link's near router and back,
                    and another that also crosses the link both ways.
                  properties:
                    back:
                      description: Back is the End.X SID of the other.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                    name:
                      description: Name is the link's.
                      type: string
                    near:
                      description: Near is the End SID of the router from which the
                        link is crossed.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                    out:
                      description: Out is the End.X SID of that router.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IPv6 address, such as fcff:5::1
                        rule: isIP(self) && ip(self).family() == 6
                  required:
                  - back
                  - name
                  - near
                  - out
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-type: atomic
              podBlocks:
                description: |-
                  PodBlocks are the ranges from which the node's pods get their addresses.
                  The node itself holds the first address of the first block of each family.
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
              router:
                description: Router is the one of the Topology to which the node attaches.
                maxLength: 255
                minLength: 1
                type: string
              routerID:
                description: RouterID identifies the node to routing protocols, in
                  the form of an IPv4 address.
                maxLength: 15
                type: string
                x-kubernetes-validations:
                - message: must have the form of an IPv4 address
                  rule: isIP(self) && ip(self).family() == 4
            type: object
          status:
            description: SRNodeSummary is the controller's summary of a node. The
              details are in its SRNodeStatus.
            properties:
              conditions:
                description: Conditions are Ready and Degraded.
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
              releaseAt:
                description: 'ReleaseAt is set once the Node is deleted: the time
                  at which others may get its blocks and locator.'
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
