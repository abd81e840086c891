// Package golangci makes [poolcheck.Analyzer] a module plugin of golangci-lint,
// under the name poolcheck. Its settings are the optional checks, each true or false.
// The set-up is in https://github.com/basin/basin/blob/main/docs/vet.md.
//
// The package builds only as a part of golangci-lint, which supplies its one
// other import. The module's go.mod ignores this directory, so as not to require that.
package golangci

import (
	"fmt"
	"strconv"

	"github.com/golangci/plugin-module-register/register"
	"golang.org/x/tools/go/analysis"

	"github.com/basin/basin/poolcheck"
)

func init() { register.Plugin(poolcheck.Analyzer.Name, newPlugin) }

func newPlugin(settings any) (register.LinterPlugin, error) {
	optional, err := register.DecodeSettings[map[string]bool](settings)
	if err != nil {
		return nil, fmt.Errorf("each setting of poolcheck must be true or false: %w", err)
	}
	for name, on := range optional {
		if poolcheck.Analyzer.Flags.Set(name, strconv.FormatBool(on)) != nil {
			return nil, fmt.Errorf("poolcheck has no optional check called %q", name)
		}
	}
	return plugin{}, nil
}

type plugin struct{}

func (plugin) BuildAnalyzers() ([]*analysis.Analyzer, error) {
	return []*analysis.Analyzer{poolcheck.Analyzer}, nil
}

func (plugin) GetLoadMode() string { return register.LoadModeTypesInfo }
