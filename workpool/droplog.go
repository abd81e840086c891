package workpool

import (
	"log/slog"
	"sync"
	"time"
)

// dropLogPeriod is the least time between two summaries of dropped tasks.
const dropLogPeriod = 10 * time.Second

// A dropLog tells of the detached tasks that a tree of pools drops, if it has no
// OnDrop. It logs the first at once, and then a summary for each period.
type dropLog struct {
	mu      sync.Mutex
	timer   *time.Timer // ends the period; nil if none is under way
	pending map[dropKind]int
}

type dropKind struct{ pool, reason string }

func (d *dropLog) add(pool string, reason error, tasks int) {
	d.mu.Lock()
	if d.pending == nil {
		d.pending = make(map[dropKind]int)
	}
	d.pending[dropKind{pool, reason.Error()}] += tasks
	first := d.timer == nil
	d.mu.Unlock()
	if first {
		d.endPeriod()
	}
}

// endPeriod logs what is pending. If there is anything, it begins another period.
func (d *dropLog) endPeriod() { d.flush(true) }

func (d *dropLog) flush(goOn bool) {
	d.mu.Lock()
	pending := d.pending
	if d.timer != nil {
		d.timer.Stop()
	}
	if d.pending, d.timer = nil, nil; goOn && len(pending) > 0 {
		d.timer = time.AfterFunc(dropLogPeriod, d.endPeriod)
	}
	d.mu.Unlock()
	for kind, tasks := range pending {
		slog.Warn("workpool: tasks dropped", "pool", kind.pool, "tasks", tasks, "reason", kind.reason)
	}
}
