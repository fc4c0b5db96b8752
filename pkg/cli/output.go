package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

const (
	formatWide = "wide"
	formatJSON = "json"
	formatYAML = "yaml"
	formatHTML = "html"
	// formatRequests is the requests that report recommends, as a YAML file.
	formatRequests = "requests"
)

// output is the -o flag. Its empty format is the text for people.
type output struct {
	format  string
	allowed []string
}

func addOutputFlag(cmd *cobra.Command, allowed ...string) *output {
	o := &output{allowed: allowed}
	cmd.Flags().VarP(o, "output", "o", "One of: "+strings.Join(allowed, ", ")+".")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)))
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.allowed, format) {
		return fmt.Errorf("use one of %s", strings.Join(o.allowed, ", "))
	}
	o.format = format
	return nil
}

// print encodes a report or has it write its page if that was asked for, and else has it write its text.
func (o *output) print(w io.Writer, report any, text func(*terminal.Printer)) error {
	if page, ok := report.(interface{ WriteHTML(io.Writer) error }); ok && o.format == formatHTML {
		return page.WriteHTML(w)
	}
	if o.format == formatJSON || o.format == formatYAML {
		return o.encode(w, report)
	}
	out := terminal.NewPrinter(w)
	text(out)
	return out.Flush()
}

// encode writes JSON if that was asked for, and otherwise YAML.
func (o *output) encode(w io.Writer, value any) error {
	var indented strings.Builder
	encoder := json.NewEncoder(&indented)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := []byte(terminal.EscapeJSON(indented.String()))
	if o.format != formatJSON {
		var err error
		if text, err = yaml.JSONToYAML(text); err != nil {
			return err
		}
	}
	_, err := w.Write(text)
	return err
}
