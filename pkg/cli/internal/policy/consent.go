package policy

import (
	"slices"

	"github.com/spf13/cobra"
)

// AddConsentFlag adds --allow alone.
func (f *Flags) AddConsentFlag(cmd *cobra.Command) {
	f.add(cmd, slices.DeleteFunc(slices.Clone(moveOptions), func(o option) bool { return o.name != "allow" }))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("allow",
		cobra.FixedCompletions(consentReasons, cobra.ShellCompDirectiveNoFileComp)))
}
