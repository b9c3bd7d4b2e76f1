package compat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/internal/nodeapi"
)

var attachmentType = metav1.TypeMeta{APIVersion: "k8s.cni.cncf.io/v1", Kind: "NetworkAttachmentDefinition"}

const (
	calicoPlugin = "calico"
	// cniVersion is for a configuration with none, which would mean 0.1.0: its results name no interface.
	cniVersion = "1.0.0"
)

// Attachment is a NetworkAttachmentDefinition that joins pods to a Network.
type Attachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              AttachmentSpec `json:"spec"`

	// Network is the one that it names, and Delegated has the ranges of its own IPAM plugin.
	Network   string         `json:"-"`
	Delegated []netip.Prefix `json:"-"`
}

// AttachmentSpec holds a CNI configuration.
type AttachmentSpec struct {
	Config string `json:"config"`
}

func (a *Attachment) key() string { return qualified(a.Namespace, a.Name) }

// qualified returns NAMESPACE/NAME, or the name alone.
func qualified(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }

// attaching is the conversion of one definition.
type attaching struct {
	Document
	attachment Attachment
}

func (a *attaching) note(subject string, details ...string) {
	instance := a.attachment.key()
	if len(details) > 0 {
		instance += " (" + strings.Join(details, ", ") + ")"
	}
	a.remark(subject, instance)
}

// readAttachment puts Sixlane's plugin in the place of Calico's, and leaves the rest of a chain as it is.
func readAttachment(object mapping) Document {
	metadata := readMetadata(object.only("apiVersion", "kind", "metadata", "spec", "status"))
	a := attaching{Document{Line: object.line}, Attachment{TypeMeta: attachmentType, ObjectMeta: portable(metadata)}}
	a.attachment.Namespace = metadata.get("namespace").name()

	written := object.get("spec").fields("config").get("config")
	config := written.embeddedJSON()
	if config == nil {
		a.note("definitions with no config are left out, since theirs is a file on each node")
		return a.Document
	}
	if err := a.convert(config); err != nil {
		written.failf("%v", err)
	}
	return a.Document
}

func (a *attaching) convert(config jsonObject) error {
	var chain []jsonObject
	if err := config.read("plugins", &chain); err != nil {
		return err
	}
	plugins := chain
	if chain == nil {
		plugins = []jsonObject{config}
	}
	calico, err := findCalico(plugins)
	if err != nil {
		return err
	} else if calico == nil {
		a.note("definitions for other plugins than Calico need no change, and are not printed")
		return nil
	}

	var options struct {
		NetworkName string `json:"network_name"`
	}
	if err := calico.read("dataplane_options", &options); err != nil {
		return err
	} else if options.NetworkName == "" {
		a.note("definitions of type calico with no dataplane_options.network_name are left out, since they name no Network")
		return nil
	} else if err := checkNetworkName(options.NetworkName); err != nil {
		return fmt.Errorf("dataplane_options.network_name: %w", err)
	}
	a.attachment.Network = options.NetworkName

	var version string
	if err := cmp.Or(config.read("cniVersion", &version), a.replacePlugin(calico), config.set("cniVersion", cmp.Or(version, cniVersion))); err != nil {
		return err
	}
	if chain != nil {
		if err := config.set("plugins", chain); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(config, "", "  ")
	a.attachment.Spec.Config, a.Attachment = string(text), &a.attachment
	return err
}

func findCalico(plugins []jsonObject) (calico jsonObject, err error) {
	for _, plugin := range plugins {
		var kind string
		switch err := plugin.read("type", &kind); {
		case err != nil:
			return nil, err
		case kind == "":
			return nil, errors.New("a plugin has no type")
		case kind == calicoPlugin && calico != nil:
			return nil, errors.New("two plugins are of type calico, and a definition makes one interface")
		case kind == calicoPlugin:
			calico = plugin
		}
	}
	return calico, nil
}

// replacePlugin keeps the keys that are the CNI specification's, and not Calico's own.
func (a *attaching) replacePlugin(plugin jsonObject) error {
	var (
		mtu          int
		capabilities map[string]bool
	)
	if err := cmp.Or(plugin.read("mtu", &mtu), plugin.read("capabilities", &capabilities)); err != nil {
		return err
	}
	if mtu != 0 {
		a.note("an mtu is not carried over, since every network has the cluster's pod MTU", fmt.Sprint(mtu))
	}
	delete(plugin, "mtu")
	delete(plugin, "dataplane_options")
	if dropped := plugin.keepOnly("cniVersion", "name", "type", "capabilities", "ipam", "dns", "args"); len(dropped) > 0 {
		a.note("the settings of Calico's plugin are not carried over", dropped...)
	}
	// Without these, Multus would not pass on the addresses that a pod's annotation asks for.
	wanted := map[string]bool{"ips": true, "mac": true}
	maps.Copy(wanted, capabilities)
	return cmp.Or(plugin.set("type", nodeapi.PluginName), plugin.set("network", a.attachment.Network), plugin.set("capabilities", wanted), a.convertIPAM(plugin))
}
