package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/compat"
	"sixlane.dev/sixlane/internal/config"
)

func newConvertCommand() *cobra.Command {
	output := manifestYAML
	options := compat.ConvertOptions{MaxSegments: config.Default().MaxSegments}
	cmd := &cobra.Command{
		Use:   "convert FILE...",
		Short: "Turn SRv6-PI's files and Calico-VPP's ConfigMaps into SRPolicies",
		Long: "Turn SRv6-PI's files and Calico-VPP's ConfigMaps into SRPolicies that steer the same traffic the same way.\n\n" +
			"The file - is the standard input. What is not carried over is noted on the standard error. No cluster is needed.",
		Example: "  sixlane convert configmap.yaml | kubectl apply -f -",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			conversion, err := convertFiles(paths, cmd.InOrStdin(), options)
			if err != nil {
				return err
			}
			for _, note := range conversion.Notes {
				fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
			}
			if len(conversion.SRPolicies) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "note: the input leaves no segment list to convert")
			}
			return output.print(cmd.OutOrStdout(), conversion.SRPolicies)
		},
	}
	cmd.Flags().VarP(&output, "output", "o", "The output's format: yaml or json")
	cmd.Flags().StringSliceVar(&options.Headends, "headend", nil, "The name of a node that uses SRv6-PI's routes; may be repeated (default every node)")
	return cmd
}

func convertFiles(paths []string, stdin io.Reader, options compat.ConvertOptions) (compat.Conversion, error) {
	for _, headend := range options.Headends {
		// A router ID has the form of a name, and would select no node.
		if _, err := netip.ParseAddr(headend); err == nil || len(validation.IsDNS1123Subdomain(headend)) > 0 {
			return compat.Conversion{}, fmt.Errorf("--headend: %q is not a node's name", headend)
		}
	}
	var files []compat.File
	for _, path := range paths {
		file, err := parseForConversion(path, stdin)
		if err != nil {
			return compat.Conversion{}, err
		}
		files = append(files, file)
	}
	return compat.Convert(files, options)
}

func parseForConversion(path string, input io.Reader) (compat.File, error) {
	name := "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return compat.File{}, err
		}
		defer file.Close()
		name, input = path, file
	}
	// One byte too many is enough for Parse to refuse it.
	text, err := io.ReadAll(io.LimitReader(input, compat.MaxFileSize+1))
	if err != nil {
		return compat.File{}, err
	}
	documents, err := compat.Parse(text)
	if err != nil {
		return compat.File{}, fmt.Errorf("%s: %w", name, err)
	}
	return compat.File{Name: name, Documents: documents}, nil
}

// manifestFormat is the value of -o where the result is for kubectl.
type manifestFormat string

const (
	manifestYAML manifestFormat = "yaml"
	manifestJSON manifestFormat = "json"
)

func (f *manifestFormat) String() string { return string(*f) }
func (f *manifestFormat) Type() string   { return "format" }

func (f *manifestFormat) Set(value string) error {
	if manifestFormat(value) != manifestYAML && manifestFormat(value) != manifestJSON {
		return errors.New("must be yaml or json")
	}
	*f = manifestFormat(value)
	return nil
}

// manifestList is how kubectl puts several objects in one JSON value.
type manifestList struct {
	metav1.TypeMeta
	Items []v1alpha1.SRPolicy `json:"items"`
}

func (f *manifestFormat) print(out io.Writer, policies []v1alpha1.SRPolicy) error {
	if *f == manifestJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(manifestList{metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, append([]v1alpha1.SRPolicy{}, policies...)})
	}
	buffered := bufio.NewWriter(out)
	for _, policy := range policies {
		text, err := yaml.Marshal(policy)
		if err != nil {
			return err
		}
		fmt.Fprintf(buffered, "---\n%s", text)
	}
	return buffered.Flush()
}
