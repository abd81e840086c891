//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/basin/basin/examples/service/servicetest"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%.4000s", part, text)
		}
	}
}

func TestProgram(t *testing.T) {
	program := servicetest.Build(t, "../..")

	t.Run("StoresAndServesADocument", func(t *testing.T) {
		p := servicetest.Start(t, program)
		p.Want(http.StatusAccepted, "PUT", p.URL+"/red/note", "hello")
		p.Await("INFO stored key=/red/note")
		if got := p.Want(http.StatusOK, "GET", p.URL+"/red/note", ""); got != "hello" {
			t.Errorf("got %q", got)
		}
	})

	t.Run("FinishesAcceptedJobsAfterSIGTERM", func(t *testing.T) {
		p := servicetest.Start(t, program, "--workers=1", "--latency=25ms", "--grace=2m")
		var stored []string
		for i := range 20 {
			p.Want(http.StatusAccepted, "PUT", fmt.Sprint(p.URL, "/blue/", i), "text")
			stored = append(stored, fmt.Sprintf("INFO stored key=/blue/%d ", i))
		}
		p.Terminate()
		wantText(t, p.Wait(0), stored...)
	})

	t.Run("ShowsOverloadAndOwnsUpToLostJobs", func(t *testing.T) {
		p := servicetest.Start(t, program, "--workers=1", "--queue=2", "--latency=1h", "--grace=10ms")
		p.Want(http.StatusAccepted, "PUT", p.URL+"/red/running", "")
		p.Want(http.StatusAccepted, "PUT", p.URL+"/red/first", "")
		p.Want(http.StatusAccepted, "PUT", p.URL+"/red/second", "")
		p.Want(http.StatusServiceUnavailable, "PUT", p.URL+"/red/refused", "")
		p.Want(http.StatusAccepted, "PUT", p.URL+"/blue/unaffected", "")

		wantText(t, p.Want(http.StatusOK, "GET", p.AdminURL, ""), "<title>")
		wantText(t, p.Want(http.StatusOK, "GET", p.AdminURL+"/?format=json", ""), `"red/jobs"`, `"backend"`, `"buffers"`, `"compressors"`)
		wantText(t, p.Want(http.StatusOK, "GET", p.AdminURL+"/metrics", ""), `rejected_total{pool="workers"} 1`, `subpool="blue/jobs"`)
		p.Await("not stored yet key=/red/running") // so that job has started
		wantText(t, p.Want(http.StatusOK, "GET", p.AdminURL+"/debug/pprof/goroutine?debug=1", ""), `"pool":"workers/red/jobs"`)
		p.Want(http.StatusNotFound, "GET", p.URL+"/metrics", "")
		p.Want(http.StatusNotFound, "GET", p.URL+"/debug/pprof/", "")

		p.Terminate()
		wantText(t, p.Wait(1), "service: accepted jobs not stored: 4")
	})

	t.Run("SaysWhyItCannotStart", func(t *testing.T) {
		taken := strings.TrimPrefix(servicetest.Start(t, program).URL, "http://")
		for _, c := range []struct {
			arg, message string
			status       int
		}{
			{"--addr=" + taken, "address already in use", 1},
			{"--workers=0", "positive -workers", 2},
			{"stray", "no arguments", 2},
		} {
			cmd := exec.Command(program, "--addr=127.0.0.1:0", "--admin=127.0.0.1:0", c.arg)
			out, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("%s: got %v, want exit status %d", c.arg, err, c.status)
			}
			wantText(t, string(out), c.message)
		}
	})
}
