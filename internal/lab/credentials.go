package lab

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"sixlane.dev/sixlane/internal/lab/pki"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// The holders of credentials that are neither nodes nor components.
const (
	authority   = "authority"
	admin       = "admin"
	tokenSigner = "token-signer"
)

// Kubeconfig is the path of the administrator's kubeconfig, which works only inside the lab's network.
func (l *Lab) Kubeconfig() string { return l.kubeconfig(admin) }

// RESTConfig is the administrator's configuration. It dials from inside the lab, so it works in any namespace.
// client-go's exec and port-forward ignore a dialer: run kubectl with Command for those.
func (l *Lab) RESTConfig() *rest.Config {
	return &rest.Config{
		Host:            "https://" + l.apiServer().String(),
		TLSClientConfig: rest.TLSClientConfig{CAFile: l.certificate(authority), CertFile: l.certificate(admin), KeyFile: l.key(admin)},
		QPS:             -1,
		Proxy:           func(*http.Request) (*url.URL, error) { return nil, nil },
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			return l.Dial(ctx, topology.Master, network, address)
		},
	}
}

// Clientset is a client with the administrator's rights.
func (l *Lab) Clientset() (*kubernetes.Clientset, error) {
	return kubernetes.NewForConfig(l.RESTConfig())
}

func (l *Lab) certificate(holder string) string { return l.path("pki", holder+".crt") }
func (l *Lab) key(holder string) string         { return l.path("pki", holder+".key") }
func (l *Lab) kubeconfig(holder string) string  { return l.path("pki", holder+".kubeconfig") }

func (l *Lab) identities() map[string]pki.Identity {
	masters := []string{"system:masters"}
	apiAddresses := l.NodeAddresses(topology.Master)
	for _, services := range l.ServiceRanges() {
		apiAddresses = append(apiAddresses, services.Addr().Next())
	}
	identities := map[string]pki.Identity{
		admin:       {User: admin, Groups: masters},
		tokenSigner: {User: tokenSigner},
		multus:      {User: multus},
		string(APIServer): {User: string(APIServer), Groups: masters, Addresses: apiAddresses, Names: []string{
			topology.Master, "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		}},
		// A service account for each of its controllers would add seconds to the start, and test nothing of ours.
		string(ControllerManager): {User: "system:kube-controller-manager", Groups: masters},
		string(Scheduler):         {User: "system:kube-scheduler"},
		string(KubeProxy):         {User: "system:kube-proxy"},
	}
	for _, node := range l.nodes() {
		identities[node.Name] = pki.Identity{
			User: "system:node:" + node.Name, Groups: []string{"system:nodes"},
			Names: []string{node.Name}, Addresses: l.NodeAddresses(node.Name),
		}
	}
	return identities
}

func (l *Lab) issueCredentials() error {
	signer, err := pki.NewAuthority("sixlane-lab")
	if err != nil {
		return err
	}
	files := map[string]string{l.certificate(authority): string(signer.Certificate)}
	for holder, identity := range l.identities() {
		credential, err := signer.Issue(identity)
		if err != nil {
			return fmt.Errorf("issuing the certificate of %s: %w", holder, err)
		}
		kubeconfig, err := l.encodeKubeconfig(holder)
		if err != nil {
			return err
		}
		files[l.certificate(holder)] = string(credential.Certificate)
		files[l.key(holder)] = string(credential.Key)
		files[l.kubeconfig(holder)] = string(kubeconfig)
	}
	return writeFiles("/", files)
}

func (l *Lab) encodeKubeconfig(holder string) ([]byte, error) {
	const name = "sixlane-lab"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: "https://" + l.apiServer().String(), CertificateAuthority: l.certificate(authority)},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{holder: {ClientCertificate: l.certificate(holder), ClientKey: l.key(holder)}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: holder}},
		CurrentContext: name,
	})
}
