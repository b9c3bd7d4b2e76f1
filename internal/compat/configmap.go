package compat

import "strings"

func isOurConfigMap(name string) bool {
	return name == SharedConfigMap || strings.HasPrefix(name, NodeConfigMap(""))
}

func newConfigMap(name string) *ConfigMap {
	return &ConfigMap{Name: name, Nodes: map[string]NodeConfig{}, Places: map[string][]string{}}
}

func (c *ConfigMap) add(e entry) { c.Nodes[e.node], c.Places[e.node] = e.NodeConfig, e.places }

func readConfigMap(object mapping) *ConfigMap {
	object.only("apiVersion", "kind", "metadata", "data", "immutable")
	name := readMetadata(object).get("name")
	configMap := newConfigMap(name.name())
	if !isOurConfigMap(configMap.Name) {
		name.failf("%s is neither %s nor %s", quote(configMap.Name), NodeConfigMap("NODE"), SharedConfigMap)
	}

	data := object.get("data").required().mapping()
	if node, own := strings.CutPrefix(configMap.Name, NodeConfigMap("")); own {
		configMap.add(readValue(node, data.get(NodeKey).required()))
		return configMap
	}
	for _, node := range data.keys {
		if !isName(node) {
			data.get(node).failf("the key is not a node's name: %s", nameRule)
		}
		configMap.add(readValue(node, data.get(node)))
	}
	return configMap
}

// readValue reads the entry that a ConfigMap holds as text.
func readValue(node string, field value) entry {
	inner := field.embedded()
	e := inner.readEntry(node, field.text())
	field.source.fail(inner.err)
	return e
}

// readBareEntry reads an entry in a file of its own, as `kubectl create configmap --from-file` takes it.
func readBareEntry(document mapping) *ConfigMap {
	e := entry{node: document.get("node").required().name()}
	e.read(document)
	configMap := newConfigMap(NodeConfigMap(e.node))
	configMap.add(e)
	return configMap
}
