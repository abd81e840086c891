package main

import (
	"github.com/basin/basin/cmd/basin/internal/scenario"
	"github.com/basin/basin/lab"
)

// labCommand hands the command line to the lab, as a user's own program does.
type labCommand struct {
	Args []string `arg:"" optional:""`
}

func (labCommand) Run() error {
	lab.Main(lab.Experiment{Scenarios: scenario.All()})
	return nil
}
