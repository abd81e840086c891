package command

import (
	"testing"
	"time"
)

func TestWrongUsageOfSweepGetsOneLineAndRunsNothing(t *testing.T) {
	seventeen := "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17"
	for args, cause := range map[string]string{
		"sweep":                                        "--sleep, --cpu or --url",
		"sweep --sleep 10":                             "--sleep",
		"sweep --sleep 59ms-10ms":                      "backwards",
		"sweep --cpu 0s":                               "--cpu",
		"sweep --downstream 4":                         "needs --sleep",
		"sweep --sleep 1ms --downstream 0":             "--downstream",
		"sweep --url 127.0.0.1:1":                      "http://",
		"sweep --url http://127.0.0.1:1 --cpu 1ms":     "cannot be mixed",
		"sweep --url http://127.0.0.1:1 --header x":    "--header",
		"sweep --url http://127.0.0.1:1 --header a(:b": "--header",
		"sweep --url http://127.0.0.1:/":               `port must be from 1 to 65535, not ""`,
		"sweep --url http://127.0.0.1:65536/":          "port must be",
		"sweep --sleep 1ms --header a:b":               "needs --url",

		"sweep --sleep 1ms --workers 4,0":                     "--workers",
		"sweep --sleep 1ms --workers 4,x":                     "--workers",
		"sweep --sleep 1ms --workers 1000000":                 "--workers must be from 1 to 100000",
		"sweep --sleep 1ms --workers=":                        "--workers needs",
		"sweep --sleep 1ms --queue=":                          "--queue needs",
		"sweep --sleep 1ms --queue=-1":                        "--queue",
		"sweep --sleep 1ms --workers 4 --max-workers 8":       "--max-workers",
		"sweep --sleep 1ms --tasks 5 --duration 1s":           "--tasks",
		"sweep --sleep 1ms --tasks 0":                         "--tasks",
		"sweep --sleep 1ms --p99 0s":                          "--p99",
		"sweep --sleep 1ms --load wave --rate 1":              "--load",
		"sweep --sleep 1ms --load ramp":                       "needs --rate",
		"sweep --sleep 1ms --rate 5":                          "needs --load",
		"sweep --sleep 1ms --overflow reject":                 "open-loop",
		"sweep --sleep 1ms --load ramp --rate NaN":            "--rate",
		"sweep --sleep 1ms --load ramp --rate 1 --tasks 9999": "over the limit",

		"sweep --sleep 1ms --workers " + seventeen + " --queue " + seventeen: "289 points, over the limit of 256",
	} {
		t.Run(args, func(t *testing.T) { run(experiment(), args).isRefusal(t, cause) })
	}
}

func TestTasksSetTheLengthOfAnOpenLoop(t *testing.T) {
	c := succeed(t, "sweep --sleep 1ms --workers 1 --load ramp --rate 4 --tasks 20").specs[0].Point.Load
	if c.Duration != 10*time.Second || c.Tasks != 0 || c.Warmup != 0 {
		t.Errorf("got %+v, want ten seconds and no warm-up", c)
	}
}
