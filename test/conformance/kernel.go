package main

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// needSCTP lists the tests whose pods open SCTP sockets. No other test is ever left out.
var needSCTP = []string{
	overSCTP + "should support a 'default-deny-ingress' policy [Feature:NetworkPolicy]",
	overSCTP + "should enforce policy based on Ports [Feature:NetworkPolicy]",
	overSCTP + "should enforce policy to allow traffic only from a pod in a different namespace based on PodSelector and NamespaceSelector [Feature:NetworkPolicy]",
}

const overSCTP = "[sig-network] Netpol [Feature:SCTPConnectivity] [LinuxOnly] NetworkPolicy between server and client using SCTP "

// kernel is what this machine's kernel, which the lab's nodes share, lets a test do.
type kernel struct {
	sctp bool
}

func probeKernel() (kernel, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, unix.IPPROTO_SCTP)
	if errors.Is(err, unix.EPROTONOSUPPORT) {
		return kernel{}, nil
	} else if err != nil {
		return kernel{}, fmt.Errorf("looking for SCTP: %w", err)
	}
	return kernel{sctp: true}, unix.Close(socket)
}

// obstacleTo says why a test cannot run, or nothing if it can.
func (k kernel) obstacleTo(test string) string {
	if !k.sctp && slices.Contains(needSCTP, test) {
		return "the kernel has no SCTP sockets"
	}
	return ""
}

func (k kernel) protocols() string {
	if k.sctp {
		return "TCP,UDP,SCTP"
	}
	return "TCP,UDP"
}
