package cli

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/version"
)

// addConnectionFlags adds kubectl's global flags. As in kubectl, most are left
// out of each command's help and listed by the options command.
func (a *app) addConnectionFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	a.kube.CacheDir = nil // Nothing is cached.
	a.kube.AddFlags(flags)
	flags.Lookup("namespace").Value = (*namespaceList)(a.kube.Namespace)
	usage := flags.FlagUsages()
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "namespace" && flag.Name != "context" && flag.Name != "kubeconfig"
	})
	flags.Lookup("namespace").Usage = "Take only the pods of these namespaces (repeated, or with commas); by default, of all. " +
		"For a command that names a pod: its namespace."
	root.AddCommand(&cobra.Command{
		Use:   "options",
		Short: "List the connection flags that all commands take",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.Out, usage)
			return err
		},
	})
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", a.completeNamespaces))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", a.completeContexts))
}

// addAllNamespacesFlag adds kubectl's -A to a command that only lists. As there, it overrides --namespace.
func (a *app) addAllNamespacesFlag(cmd *cobra.Command) {
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "Cover all namespaces, as without --namespace.")
	cmd.PreRun = func(*cobra.Command, []string) {
		if *all {
			*a.kube.Namespace = ""
		}
	}
}

// namespaceList is kubectl's --namespace, but holds every name that it is given, parted by commas.
type namespaceList string

func (l *namespaceList) String() string { return string(*l) }
func (*namespaceList) Type() string     { return "strings" }

func (l *namespaceList) Set(text string) error {
	if text == "" {
		return nil
	}
	names := l.names()
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is no namespace's name, which has up to 63 lower-case letters, digits and inner dashes", name)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	*l = namespaceList(strings.Join(names, ","))
	return nil
}

func (l *namespaceList) names() []string {
	if *l == "" {
		return nil
	}
	return strings.Split(string(*l), ",")
}

// namespaces returns those that the user gave. The kubeconfig's own is not among them.
func (a *app) namespaces() []string { return (*namespaceList)(a.kube.Namespace).names() }

func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && a.fallsBackToLocalhost(config) {
		return nil, errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig, or read a dump with -f")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS, config.UserAgent = -1, "kubectl-rebalance/"+version.String()
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

// fallsBackToLocalhost reports whether client-go, finding no configuration,
// chose an insecure port that API servers no longer have.
func (a *app) fallsBackToLocalhost(config *rest.Config) bool {
	raw, err := a.kube.ToRawKubeConfigLoader().RawConfig()
	return err == nil && len(raw.Clusters) == 0 && *a.kube.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server
}

func (a *app) client() (client.Client, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	types := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(types), v1alpha1.AddToScheme(types)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: types})
}

// podNamespace is where a pod that is named on the command line is looked for.
func (a *app) podNamespace() (string, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// apiFault puts the commonest failures of a call into the user's terms.
func apiFault(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("kube-rebalancer is not installed in this cluster; nodes, plan, explain and snapshot work without it")
	}
	if apierrors.IsUnauthorized(err) {
		return errors.New("you must be logged in to the cluster (Unauthorized)")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if server, parseErr := url.Parse(failed.URL); parseErr == nil {
			return fmt.Errorf("cannot reach the cluster at %s: %w", server.Host, failed.Err)
		}
	}
	return err
}
