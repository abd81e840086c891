package command

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

// files moves to a new directory that has a table and two recordings.
func files(t *testing.T) {
	t.Chdir(t.TempDir())
	var log string
	for _, at := range []string{"00:00:00", "00:00:02", "00:00:04", "20:00:00"} {
		log += `::1 - - [10/Oct/2025:` + at + ` +0000] "GET /secret HTTP/1.1" 200 0` + "\n"
	}
	for name, contents := range map[string]string{"rows.csv": "id\nsecret\n", "day.log": log + "secret\n", "targets": "GET /a\n"} {
		if err := os.WriteFile(name, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func service(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	return server
}

func TestWrongUsageOfSweepGetsOneLineAndRunsNothing(t *testing.T) {
	files(t)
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

		"sweep --body x": "needs --url",
		"sweep --url http://127.0.0.1:1 --method G(T":              "--method",
		"sweep --url http://127.0.0.1:1 --body @missing":           "--body: open missing",
		"sweep --url http://127.0.0.1:1/{{id}}":                    "{{id}} needs --data",
		"sweep --url http://127.0.0.1:1 --data rows.csv":           "needs a placeholder",
		"sweep --url http://127.0.0.1:1/{{id}} --data .":           "is a directory",
		"sweep --url http://127.0.0.1:1{{id}} --data rows.csv":     "only in its path and query",
		"sweep --url http://127.0.0.1:1 --replay rows.csv":         "not an access log",
		"sweep --url http://127.0.0.1:1 --replay day.log --body x": "cannot have --method or --body",
		"sweep --url http://127.0.0.1:1 --replay-writes":           "need --replay",

		"sweep --url http://127.0.0.1:1 --load replay":                            "needs --replay",
		"sweep --url http://127.0.0.1:1 --replay day.log --speed 2":               "needs --load replay",
		"sweep --url http://127.0.0.1:1 --replay day.log --load replay --rate 2":  "use --speed",
		"sweep --url http://127.0.0.1:1 --replay day.log --load replay --speed 0": "--speed must be",
		"sweep --url http://127.0.0.1:1 --replay day.log --load replay":           "spans 20h0m0s",
		"sweep --url http://127.0.0.1:1 --replay targets --load replay":           "needs a time for every request",

		"sweep --sleep 1ms --queue 1,000":                     "thousands separators",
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

func TestReplayTakesItsArrivalsAndLengthFromTheRecording(t *testing.T) {
	files(t)
	for args, want := range map[string]string{
		"--speed 100":             "[0s 20ms 40ms 12m0s] in 16m0s",
		"--speed 2 --duration 2s": "[0s 1s] in 2s",
		"--speed 0.5 --tasks 3":   "[0s 4s 8s] in 12s",
	} {
		p := succeed(t, "sweep --workers 1 --replay day.log --load replay --url "+service(t).URL+" "+args).specs[0].Point
		if got := fmt.Sprint(p.Load.Arrivals, " in ", p.Load.Duration); got != want || p.Load.Warmup != 0 || p.Source.HTTP.Recording.Rows.Len() != len(p.Load.Arrivals) {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestResultDescribesItsRequestsWithoutTheirContents(t *testing.T) {
	files(t)
	address := strings.Replace(service(t).URL, "//", "//user:secret@", 1)
	for args, want := range map[string]string{
		"/{{id}}?key=secret --header Key:secret --body secret={{id}} --data rows.csv": "/{{id}}, with 1 row of rows.csv",
		" --replay day.log": "left out of the recording: 1, the first at line 5",
	} {
		if o := succeed(t, "sweep --workers 1 --json --url "+address+args); !strings.Contains(o.stdout, want) || strings.Contains(o.stdout+o.stderr, "secret") {
			t.Errorf("want %q and no secret in:\n%s%s", want, o.stdout, o.stderr)
		}
	}
}

func TestServiceThatTakesNoConnectionGetsNoTrial(t *testing.T) {
	server := service(t)
	server.Close()
	o := run(experiment(), "sweep --workers 1,2,4 --url "+server.URL)
	if o.status != 1 || len(o.specs) > 0 || !strings.Contains(o.stderr, "cannot connect to "+server.Listener.Addr().String()) {
		t.Errorf("status %d after %d trials: %s", o.status, len(o.specs), o.stderr)
	}
}
