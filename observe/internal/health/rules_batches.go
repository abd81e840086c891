package health

import "time"

// This file has the rules for batchers.

func batchesFail(s *subject) *Finding {
	if !s.fresh(s.failed) {
		return nil
	}
	c := s.failed.change()
	return s.harmed(Failing, s.failed, "OnError has each batch and its error. With no OnError, the Batcher's Flush and Close return the first.",
		"%s of %s (%s) were not flushed", whole(c.Failed), count(c.Done, "item"), percent(c.Failed, c.Done))
}

// batchesStuck cannot see MaxDelay, for which an item may rightly wait. But if
// batches usually come quickly then MaxDelay is short or they are full, and either
// way twice the usual number of items should not wait long.
func batchesStuck(s *subject) *Finding {
	limit, stall := s.stuckAfter(), s.stall()
	quick := time.Duration(s.Made) > s.moved.Sub(s.Added)/patience
	if !quick || s.Backlog <= 2*s.Done/s.Made {
		limit = max(limit, longestDelay)
	}
	if stall < limit {
		return nil
	}
	return s.found(Stuck, stall, "Unless MaxDelay is longer than that, Flush is blocked or gets no worker. Set the pool's TaskTimeout, and its StuckAfter to see where.",
		"Stuck for %s: no batch has ended, with %s pending.", roughly(stall), count(s.Backlog, "item"))
}

// longestDelay is longer than nearly any MaxDelay.
const longestDelay = 10 * time.Minute

func batchesTooSmall(s *subject) *Finding {
	recent := s.history.recent(patience)
	c := recent.change()
	if recent.span() < patience || c.Made < enough || c.Done >= 2*c.Made {
		return nil
	}
	return s.found(Useless, recent.span(), "Raise MaxDelay or MaxItems, call Flush less often, or write each item directly.",
		"Each second, %s batches are flushed, and on average they hold fewer than two items.", number(recent.rate(c.Made)))
}
