apiVersion: sixlane.dev/v1alpha1
kind: Topology
metadata:
  name: backbone
spec:
  links:
  - a:
      router: r1
    b:
      router: r2
    metric: 10
  - a:
      router: r2
    b:
      router: r3
    metric: 10
  - a:
      router: r2
    b:
      router: r7
    metric: 10
  - a:
      router: r3
    b:
      router: r4
    metric: 10
  - a:
      router: r4
    b:
      router: r5
    metric: 10
  - a:
      router: r4
    b:
      router: r6
    metric: 15
  - a:
      router: r5
    b:
      router: r6
    metric: 10
  - a:
      router: r6
    b:
      router: r7
    metric: 10
  - a:
      router: r6
    b:
      router: r8
    metric: 10
  - a:
      router: r7
    b:
      router: r8
    metric: 10
  routers:
  - name: r1
    sid: fcff:1::1
  - name: r2
    sid: fcff:2::1
  - name: r3
    nodes:
    - master
    - worker1
    sid: fcff:3::1
  - name: r4
    sid: fcff:4::1
  - name: r5
    sid: fcff:5::1
  - name: r6
    sid: fcff:6::1
  - name: r7
    sid: fcff:7::1
  - name: r8
    nodes:
    - worker2
    sid: fcff:8::1
