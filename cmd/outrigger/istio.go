package main

import (
	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/envoy/istio"
)

func renderIstioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "istio",
		Short: "Print resources for Istio",
		Long: `Print every resource that puts Outrigger into a mesh of Istio 1.31 or later, for kubectl apply.

  egress   every sidecar sends calls for http://PROVIDER to an egress gateway, which holds the keys
  ingress  clients outside the mesh call an ingress gateway at --host
  sidecar  each sidecar runs Outrigger itself, with the application's own key

The output holds no key. Its first lines are the commands that give a gateway its keys from a Secret.`,
		Example: `  image=$(outrigger image --push registry.example.com/outrigger:1)
  outrigger render istio --image "$image" > mesh.yaml
  outrigger render istio --image "$image" --mode ingress --host llm.example.com --tls-secret llm-cert
  outrigger render istio --image "$image" --mode sidecar --namespace agents`,
		Args: noFileArgument,
	}
	var options istio.Options
	file, flags := addConfigFlag(cmd), cmd.Flags()
	flags.StringVar((*string)(&options.Mode), "mode", string(istio.Egress), "where the filter runs: egress, ingress or sidecar")
	flags.StringVar(&options.Image, "image", "", "the `reference` that Istio pulls the module from (required); see outrigger image")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "the gateway's `namespace`, or the sidecars' (default the root namespace: all sidecars)")
	flags.StringVar(&options.RootNamespace, "root-namespace", istio.SystemNamespace, "Istio's root `namespace`")
	flags.StringVar(&options.Gateway, "gateway", "", "the gateway's `deployment` (default istio-egressgateway or istio-ingressgateway)")
	flags.StringToStringVar(&options.Selector, "selector", nil, "the `labels` of the gateway's pods (default istio=NAME for the deployment istio-NAME)")
	flags.StringVar(&options.Secret, "secret", "", "the `name` of the Secret with the keys (default "+istio.KeysSecret+")")
	flags.StringSliceVar(&options.Hosts, "host", nil, "a `name` that clients call; inside the mesh, besides the providers' own")
	flags.StringVar(&options.TLSSecret, "tls-secret", "", "the `name` of the Secret with an ingress gateway's certificate")
	flags.BoolVar(&options.Plaintext, "plaintext", false, "have an ingress gateway serve plain HTTP, where TLS ends in front of it")
	modes := []string{string(istio.Egress), string(istio.Ingress), string(istio.Sidecar)}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions(modes, cobra.ShellCompDirectiveNoFileComp)))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := file.load()
		if err != nil {
			return err
		}
		text, err := istio.Render(c, options)
		if err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(text)
		return err
	}
	return cmd
}
