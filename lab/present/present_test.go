package present

import (
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/lab/result"
)

func TestFiguresAreShort(t *testing.T) {
	for _, tt := range []struct{ got, want string }{
		{Number(0.004), "0"},
		{Number(12.345), "12.3"},
		{Number(999.6), "1,000"},
		{Number(123456), "123,456"},
		{Number(999_999.9), "1M"},
		{Number(2.5e9), "2.5G"},
		{Duration(999_700), "1 ms"},
		{Duration(time.Hour), "3600 s"},
		{Bytes(1536), "1.5 KiB"},
		{Times(1), "1.00×"},
		{Times(0.0004), "1/2,500×"},
		{Slug("No pool/é.x"), "no-pool-é-x"},
	} {
		if tt.got != tt.want {
			t.Errorf("got %q, want %q", tt.got, tt.want)
		}
	}
}

func TestSavedRunsReadWell(t *testing.T) {
	for name, want := range map[string][]string{
		"compare-v1.json": {
			"  no pool    2.14M  189 ns  1.23 µs  3.41 µs       0  1.05 KiB          2    9    940 µs   761 ns     65.1 MiB\n",
			"  pays: Basin has 6.05× the throughput of no pool (99% interval 5.17× to 8.53×)\n",
			"Pooling pays in 1 of 3 scenarios and is inconclusive in 2.\n",
		},
		"sweep-v1.json": {
			"The knee is at 16 workers.\n",
			"cores / (1 - blocked share), is 2 / (1 - 0.99",
			"\nworkpool.Config{MaxWorkers: 16, QueueSize: 100}\n",
		},
	} {
		f, err := result.Read("../result/testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for _, w := range want {
			if text := Text(f); !strings.Contains(text, w) {
				t.Errorf("want %q in:\n%s", w, text)
			}
		}
	}
}

func TestConfigSpellsOutNoQueueAndReject(t *testing.T) {
	f := &result.File{Settings: result.Settings{Reject: true}, Sweep: &result.Sweep{Knee: new(4), Recommended: &result.Size{Workers: 4}}}
	if got, want := Config(f), "workpool.Config{MaxWorkers: 4, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOutputOfATrialCannotDriveTheTerminal(t *testing.T) {
	f := &result.File{Compare: new(result.Compare), Failures: []result.Failure{{Output: "a\x1b[2Jb"}}}
	if text := Text(f); !strings.Contains(text, "a\uFFFD[2Jb") {
		t.Errorf("got %q", text)
	}
}
