package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/lab/result"
)

// grid has nine queues for each of three numbers of workers, and a knee at 4.
func grid(chosen *result.Size) *result.File {
	f := &result.File{Sweep: &result.Sweep{Knee: new(4), Recommended: chosen}}
	for _, workers := range []int{2, 4, 8} {
		for queue := 1; queue <= 9; queue++ {
			p := point{Size: result.Size{Workers: workers, Queue: queue}}
			p.Throughput, p.Offered, p.Completed, p.Errors, p.Rejected = 100, 100, 30, 10, 60
			p.Causes = []result.Cause{{Text: "<marquee>", Count: 10}}
			p.Trials = []result.Run{p.Run}
			f.Points = append(f.Points, p)
		}
	}
	return f
}

func TestSweepChartsMarkTheChoiceAndDrawItsQueue(t *testing.T) {
	c := sweepSections(grid(&result.Size{Workers: 8, Queue: 8}))[0].Charts[2]
	var labels []string
	for _, s := range c.Series {
		labels = append(labels, s.Label)
	}
	if got, want := fmt.Sprint(*c.XMark, labels, c.Note), "{chosen: 8 8} [queue 1 queue 2 queue 4 queue 6 queue 9 queue 8]cores busy, for 6 of the queues"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, s := range sweepSections(grid(nil)) {
		if mark := s.Charts[0].XMark; mark != nil {
			t.Errorf("%s marks %v, though nothing was chosen", s.Title, *mark)
		}
	}
}

func TestSweepPageSaysWhatTheChoiceLost(t *testing.T) {
	page, err := HTML(grid(&result.Size{Workers: 8, Queue: 8}))
	for _, want := range []string{"<h1>Use 8 workers. The knee is at 4.", "60% of requests were rejected and 10% of requests failed",
		">&lt;marquee&gt;</td>", `>270</td><td data-label="share">25%</td>`} {
		if err != nil || !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q, with error %v", want, err)
		}
	}
}

func TestSweepPageShowsWhatTheTargetWasJudgedBy(t *testing.T) {
	f := grid(&result.Size{Workers: 8, Queue: 8})
	f.Settings.Rate, f.Settings.P99, f.MeetsP99 = 100, 50*time.Millisecond, new(true)
	for i := range f.Points {
		f.Points[i].Service = result.Latency{Mean: 10 * time.Millisecond, P99: 30 * time.Millisecond}
	}
	page, err := HTML(f)
	for _, want := range []string{"p99 would be about 40 ms", "<td>40 ms</td><td>30%</td>", "&#34;p99 when full&#34;"} {
		if err != nil || !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %q, with error %v", want, err)
		}
	}
}
