---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: srnodestatuses.sixlane.dev
spec:
  group: sixlane.dev
  names:
    categories:
    - sixlane
    kind: SRNodeStatus
    listKind: SRNodeStatusList
    plural: srnodestatuses
    shortNames:
    - srns
    singular: srnodestatus
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.pods
      name: Pods
      type: integer
    - jsonPath: .status.podMTU
      name: MTU
      type: integer
    - jsonPath: .status.repairs
      name: Repairs
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.vpp.version
      name: VPP
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SRNodeStatus is an agent's report on its own node, under the
          Node's name. No other node watches it.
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
          status:
            description: NodeReport is what a node's data plane holds and has done.
            properties:
              abridged:
                description: Abridged says that Policies lacks the segment lists,
                  and OmittedPolicies how many it lacks whole, for want of room.
                type: boolean
              blocks:
                description: Blocks says how full each pod block is. The controller
                  adds one when a family has no address left.
                items:
                  description: BlockUsage says how full one pod block is.
                  properties:
                    cidr:
                      description: CIDR is the block.
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range, such as 10.244.1.0/24
                        rule: isCIDR(self)
                    size:
                      description: Size counts the addresses that pods may have, up
                        to 2^32.
                      format: int64
                      type: integer
                    used:
                      description: Used counts the leased addresses.
                      format: int64
                      type: integer
                  required:
                  - cidr
                  - size
                  - used
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              chainMembers:
                description: ChainMembers are the node's clients, replicas and gates
                  of ServiceChains.
                items:
                  description: MemberReport is what a node has done for one member
                    of a chain.
                  properties:
                    id:
                      description: ID is the member's.
                      type: string
                    in:
                      description: In and Out are those of its interfaces that the
                        node serves.
                      properties:
                        received:
                          description: Received and Sent are as the pod sees them,
                            since it got the interface.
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
                          description: Traffic is a count of packets, and of their
                            frames' bytes. A GSO packet counts once, as on any virtual
                            interface.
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
                    out:
                      description: PortStatus is one interface on a chain.
                      properties:
                        received:
                          description: Received and Sent are as the pod sees them,
                            since it got the interface.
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
                          description: Traffic is a count of packets, and of their
                            frames' bytes. A GSO packet counts once, as on any virtual
                            interface.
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
                    problem:
                      description: Problem says why it cannot serve one.
                      type: string
                  required:
                  - id
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              configMap:
                description: ConfigMap is the one from which the node takes SR policies
                  and SIDs, if there is one.
                properties:
                  key:
                    description: Key is the node's entry in it.
                    type: string
                  name:
                    description: Name is the ConfigMap's, as NAMESPACE/NAME.
                    type: string
                  problem:
                    description: Problem names the line and the field that cannot
                      be read. The last good version stays in force meanwhile.
                    type: string
                required:
                - key
                - name
                type: object
              dataPlanes:
                description: DataPlanes is what the node serves. The controller publishes
                  it in the SRNode.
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
              drops:
                additionalProperties:
                  format: int64
                  type: integer
                description: Drops counts dropped packets by reason, since the node
                  started.
                type: object
              lanes:
                description: Lanes are those that the node has read.
                items:
                  description: LaneReport says that a node has read a Lane.
                  properties:
                    problem:
                      description: Problem says why the node colours nothing by it,
                        or not all that it should.
                      type: string
                    source:
                      description: Source is the version that it read.
                      properties:
                        generation:
                          description: Generation is the version of the object that
                            the headend read.
                          format: int64
                          type: integer
                        kind:
                          description: Kind is SRPolicy, ConfigMap, BGPPeer or BGPMesh.
                          type: string
                        name:
                          description: Name is the source's name.
                          type: string
                        uid:
                          description: UID tells an object from an earlier one of
                            the same name.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                  required:
                  - source
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              links:
                description: Links are those of the Topology that the node probes.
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
              networks:
                description: Networks are the tenant networks on which the node has
                  pods.
                items:
                  description: NetworkReport is what a node has, and asks for, on
                    one network.
                  properties:
                    advertised:
                      format: int64
                      type: integer
                    claims:
                      description: Claims has one for each interface, from before
                        it is made until it is gone.
                      items:
                        description: Claim asks for an interface's addresses.
                        properties:
                          addresses:
                            description: Addresses are those that it must have. Of
                              the network's other family any will do, unless Exact
                              asks for none.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          annotated:
                            description: Annotated says that sixlane.dev/networks
                              asked for it, and not Multus.
                            type: boolean
                          announced:
                            description: Announced are the prefixes that it would
                              be the router for.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          exact:
                            type: boolean
                          id:
                            description: ID is drawn by the node for each attempt
                              to make it.
                            type: string
                          interface:
                            description: Interface is its name in the pod.
                            type: string
                          mac:
                            description: MAC appears once the interface exists, and
                              holds its Addresses.
                            type: string
                          pod:
                            description: Pod is NAMESPACE/NAME.
                            type: string
                          podUID:
                            description: PodUID tells the pod from an earlier one
                              of the same name.
                            type: string
                          slot:
                            description: Slot is the interface's place among those
                              of its pod, from 1, as far as that is known.
                            format: int32
                            type: integer
                        required:
                        - id
                        - interface
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    imported:
                      format: int64
                      type: integer
                    name:
                      description: Name is the Network's.
                      type: string
                    number:
                      description: Number is the one that the node's interfaces are
                        on.
                      format: int32
                      type: integer
                    routes:
                      description: Routes counts all in the network's table, Imported
                        those from its VPN, and Advertised those sent there.
                      format: int64
                      type: integer
                    warnings:
                      description: Warnings say what the node has had to leave out,
                        such as the first few routes that it has refused.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  - number
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              omittedPolicies:
                format: int64
                type: integer
              peers:
                description: 'Peers are the node''s BGP sessions: every one with a
                  BGPPeer, and up to 256 of the mesh, those in trouble first.'
                items:
                  description: PeerReport is one of a node's sessions, with a BGPPeer
                    or within the mesh.
                  properties:
                    address:
                      description: Address is the peer's.
                      type: string
                    asn:
                      description: ASN is the peer's.
                      format: int64
                      type: integer
                    message:
                      description: Message is the cause of State, in a sentence.
                      type: string
                    policies:
                      description: Policies counts the SR Policy routes that the peer
                        has sent, whichever headend they are meant for.
                      format: int64
                      type: integer
                    prefixes:
                      description: Prefixes counts the unicast routes that the peer
                        has sent, and RoutedPrefixes those that carry pod traffic.
                      format: int64
                      type: integer
                    reason:
                      description: Reason is the cause of State, in one word.
                      type: string
                    routedPrefixes:
                      format: int64
                      type: integer
                    routerID:
                      description: RouterID is the peer's, while the session is established.
                      type: string
                    source:
                      description: Source is the BGPPeer, or the other node of the
                        mesh.
                      properties:
                        generation:
                          description: Generation is the version of the object that
                            the headend read.
                          format: int64
                          type: integer
                        kind:
                          description: Kind is SRPolicy, ConfigMap, BGPPeer or BGPMesh.
                          type: string
                        name:
                          description: Name is the source's name.
                          type: string
                        uid:
                          description: UID tells an object from an earlier one of
                            the same name.
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    state:
                      description: State is the session's.
                      enum:
                      - Established
                      - Restarting
                      - Down
                      - Pending
                      type: string
                    warnings:
                      description: Warnings name the first few prefixes that have
                        no route, and say why.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - address
                  - asn
                  - message
                  - reason
                  - source
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              podMTU:
                description: PodMTU is the MTU that new pods get.
                format: int32
                type: integer
              pods:
                description: Pods counts the attached pod interfaces.
                format: int32
                type: integer
              policies:
                description: Policies are the SR policies of which this node is the
                  headend.
                items:
                  description: PolicyReport is one SR policy, (this headend, colour,
                    endpoint), with every path that competes for it.
                  properties:
                    bindingSID:
                      description: BindingSID steers packets from the SR domain into
                        the SR policy.
                      type: string
                    bindingSIDProblem:
                      description: BindingSIDProblem says why the SR policy does not
                        have the binding SID that was asked for, or has none.
                      type: string
                    candidates:
                      description: Candidates are the paths, best first. Two are active
                        where each carries one family.
                      items:
                        description: CandidateReport is one candidate path, and why
                          it won, lost or is invalid.
                        properties:
                          bindingSID:
                            description: BindingSID is that of an active path for
                              one family, which has its own.
                            type: string
                          family:
                            description: Family is the only one that the path can
                              carry. It is absent from a path for both.
                            enum:
                            - IPv4
                            - IPv6
                            type: string
                          message:
                            description: Message is the cause of State, in a sentence.
                            type: string
                          path:
                            description: Path is its name, or else its place in the
                              source, such as paths[0].
                            type: string
                          preference:
                            description: Preference is its rank; the highest valid
                              one wins.
                            format: int64
                            type: integer
                          reason:
                            description: Reason is the cause of State, in one word.
                            type: string
                          segmentLists:
                            description: SegmentLists are its lists.
                            items:
                              description: SegmentListReport is one segment list as
                                its headend judged it.
                              properties:
                                liveness:
                                  description: Liveness says whether probes come back.
                                  enum:
                                  - Up
                                  - Down
                                  - Recovering
                                  - Unknown
                                  type: string
                                lossPercent:
                                  description: LossPercent is the share of the latest
                                    probes that did not come back.
                                  format: int32
                                  type: integer
                                problem:
                                  description: Problem says why the list is invalid.
                                    It is absent from a valid one.
                                  type: string
                                roundTrip:
                                  description: RoundTrip is the median time that the
                                    latest probes took, there and back.
                                  type: string
                                segments:
                                  description: 'Segments are as its source gave them:
                                    waypoints, or a whole tunnel.'
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                weight:
                                  description: Weight is the list's share of the flows.
                                  format: int64
                                  type: integer
                              required:
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          source:
                            description: Source is where the path came from.
                            properties:
                              generation:
                                description: Generation is the version of the object
                                  that the headend read.
                                format: int64
                                type: integer
                              kind:
                                description: Kind is SRPolicy, ConfigMap, BGPPeer
                                  or BGPMesh.
                                type: string
                              name:
                                description: Name is the source's name.
                                type: string
                              uid:
                                description: UID tells an object from an earlier one
                                  of the same name.
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          state:
                            description: State is the outcome of selection.
                            enum:
                            - Active
                            - Standby
                            - Invalid
                            - Pending
                            type: string
                        required:
                        - message
                        - path
                        - preference
                        - reason
                        - source
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    color:
                      description: Color is absent for the SR policy that carries
                        uncoloured traffic.
                      format: int64
                      type: integer
                    dropping:
                      description: Dropping is true while no path is valid and dropUponInvalid
                        is set.
                      type: boolean
                    endpoint:
                      description: Endpoint is the node's name, or else the endpoint
                        as it was written.
                      type: string
                    omittedCandidates:
                      description: OmittedCandidates counts the further ones that
                        the report has no room for.
                      format: int64
                      type: integer
                  required:
                  - candidates
                  - endpoint
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              repairs:
                description: Repairs counts the things that the agent found changed
                  behind its back and put right, since it started.
                format: int64
                type: integer
              tables:
                description: Tables says how full the data plane's tables are.
                items:
                  description: TableUsage says how full one of the data plane's tables
                    is.
                  properties:
                    name:
                      description: Name is the table's.
                      type: string
                    size:
                      description: Size is its limit.
                      format: int64
                      type: integer
                    used:
                      description: Used counts its entries.
                      format: int64
                      type: integer
                  required:
                  - name
                  - size
                  - used
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              unusable:
                description: Unusable are the encapsulations that would not join the
                  node to every other.
                items:
                  description: Obstacle says why a node would not change to an encapsulation.
                  properties:
                    encapsulation:
                      description: Encapsulation is the one that cannot be used.
                      enum:
                      - srv6
                      - ipip
                      - vxlan
                      - none
                      type: string
                    message:
                      description: Message is the cause in a sentence.
                      type: string
                    reason:
                      description: Reason is the cause in one word.
                      type: string
                  required:
                  - encapsulation
                  - message
                  - reason
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - encapsulation
                x-kubernetes-list-type: map
              uplinks:
                description: Uplinks are the interfaces that carry the tunnels.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              version:
                description: Version is the agent's.
                type: string
              vpp:
                description: VPP is there if the node is to run it.
                properties:
                  interfaces:
                    description: Interfaces counts the pods' interfaces that are its
                      to serve.
                    format: int32
                    type: integer
                  podMTU:
                    description: PodMTU is the MTU that new interfaces on its networks
                      get.
                    format: int32
                    type: integer
                  problem:
                    description: Problem says why it takes no more.
                    type: string
                  uplink:
                    description: Uplink is the interface that it takes.
                    type: string
                  version:
                    description: Version is that of the VPP which runs, if any does.
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
