package health

// This file has the rules for objpools and bufpools.

func valuesLeak(s *subject) *Finding {
	h := s.history
	climb := h.climb()
	if climb == nil {
		return nil
	}
	// A value need not be put back, and a few that are not cost little.
	c := climb.change()
	if c.Taken < enough || c.Busy*20 < c.Taken {
		return nil
	}
	return s.found(Leaking, climb.span(), "The pool must make new ones in their place. Look for a path without Put: basin vet finds some.",
		"Leaking: %s of Gets in the last %s were not put back.", percent(c.Busy, c.Taken), span(climb))
}

func valuesMiss(s *subject) *Finding {
	h := s.history
	// Until there is a history, the pool's whole life stands in for it.
	recent, verb := h.recent(leakAfter), "miss"
	c := recent.change()
	if recent.span() < patience {
		c, verb = h.now().Sample, "have missed since the start"
	}
	// Misses that only add to what is in use are a warm-up, or a leak.
	if c.Taken < enough || c.Made*2 < c.Taken || c.Busy*2 > c.Made {
		return nil
	}
	advice := "Values are let go before they are needed again. Raise IdleTimeout, or stop pooling them."
	switch refused := c.Dropped*2 >= c.Made; {
	case refused && s.Kind == ObjPool:
		advice = percent(c.Dropped, c.Done) + " of Puts are dropped. See Keep and MaxIdle, or stop pooling these."
	case refused:
		advice = percent(c.Dropped, c.Done) + " of Puts are dropped. See MaxSize and MaxRetained, or stop pooling these."
	}
	return s.found(Useless, recent.span(), advice, "%s of Gets %s.", percent(c.Made, c.Taken), verb)
}
