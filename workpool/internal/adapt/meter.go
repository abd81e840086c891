package adapt

import (
	"math"
	"time"
)

// conditions tallies how things stood at the ends of some samples.
type conditions struct {
	samples int
	slack   int     // samples that ended with no backlog
	late    int     // samples that ended with the next task short of time
	piled   int     // samples that ended with a pile
	pile    float64 // its sum
}

func (c *conditions) note(in Sample) {
	c.samples++
	if !in.Backlog {
		c.slack++
	}
	if in.Pile > 0 {
		c.piled++
		c.pile += float64(in.Pile)
	}
}

func (c *conditions) merge(d conditions) {
	*c = conditions{c.samples + d.samples, c.slack + d.slack, c.late + d.late, c.piled + d.piled, c.pile + d.pile}
}

// keepingUp reports whether the backlog kept running out.
func (c *conditions) keepingUp() bool { return 4*c.slack > c.samples }

// saturated reports whether runnable goroutines were nearly always piled up.
func (c *conditions) saturated() bool { return 4*c.piled > 3*c.samples }

func (c *conditions) meanPile() float64 { return c.pile / float64(c.samples) }

// A round lasts until as many tasks have finished as there are slots, which
// takes about as long as one task. Measuring in whole rounds suits tasks of
// any length, and also tasks that all finish at the same moment.
type round struct {
	elapsed   time.Duration
	succeeded int
	failed    int
	conditions
}

func (r *round) finished() int { return r.succeeded + r.failed }

// count records the work done in a sample.
func (r *round) count(in Sample) {
	r.elapsed += in.Elapsed
	r.failed += in.Failed
	r.succeeded += in.Succeeded
}

// A meter estimates the throughput at one limit, and how far off it may be.
type meter struct {
	rounds  int
	elapsed time.Duration
	conditions

	// Sums over the rounds, of n successes in t seconds.
	n, nn, nt, tt float64

	failed  float64
	drought float64 // the failures since the last round that had a success
}

func (m *meter) add(r round) {
	m.rounds++
	m.elapsed += r.elapsed
	m.merge(r.conditions)
	n, t := float64(r.succeeded), r.elapsed.Seconds()
	m.n += n
	m.nn += n * n
	m.nt += n * t
	m.tt += t * t
	m.failed += float64(r.failed)
	if m.drought += float64(r.failed); r.succeeded > 0 {
		m.drought = 0
	}
}

// failing reports whether no task succeeded, or the last ones failed for far
// longer than the others would lead one to expect.
func (m *meter) failing() bool { return m.n == 0 || m.drought*m.n > 4*(m.failed-m.drought) }

// rate returns the successes in a second.
func (m *meter) rate() float64 { return m.n / m.elapsed.Seconds() }

// noise returns the standard error of rate, as a fraction of it. A few rounds
// may agree by chance, so it adds the scatter of one imaginary round in which
// tasks finish at random.
func (m *meter) noise() float64 {
	if m.n == 0 {
		return 0
	}
	rate := m.rate()
	scatter := max(m.nn-2*rate*m.nt+rate*rate*m.tt, 0)
	return math.Sqrt(scatter+m.n/float64(m.rounds)) / m.n
}

// gain returns the logarithm of the ratio of two meters' rates, and its
// standard error. No success at either is a tie.
func gain(from, to *meter) (g, noise float64) {
	if from.n == 0 && to.n == 0 {
		return 0, 0
	}
	return math.Log(to.rate() / from.rate()), math.Hypot(from.noise(), to.noise())
}
