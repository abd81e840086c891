package result

// Compare is what a run of compare found.
type Compare struct {
	Results []Scenario `json:"results"`
}

// A Scenario sets its last arm against each of the others.
type Scenario struct {
	Name        string       `json:"scenario"`
	About       string       `json:"about,omitempty"`
	Verdict     Verdict      `json:"verdict"`         // of the first comparison
	Whole       string       `json:"whole,omitempty"` // why its arms could not take turns
	Comparisons []Comparison `json:"comparisons"`
	Arms        []Arm        `json:"arms"`
}

// An Arm is one way of doing a scenario's work.
type Arm struct {
	Name    string    `json:"name"`
	Summary Metrics   `json:"summary"` // the trials' means, geometric for speed and latency, and their total Completed and Errors
	Trials  []Metrics `json:"trials"`
}

// A Comparison judges the throughput of one arm against that of another.
type Comparison struct {
	Arm      string    `json:"arm"`
	Against  string    `json:"against"`
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason,omitempty"` // why it is inconclusive
	Ratio    float64   `json:"ratio"`            // 0 if either arm has no throughput, or is not steady
	Interval *Interval `json:"interval"`         // nil then too, or if there are too few trials
	P        float64   `json:"p"`
	Changes  []Change  `json:"changes,omitempty"`
}

// These reasons for an inconclusive comparison have a remedy.
const (
	TooWide   = "the interval is too wide to tell"                             // more trials
	NotSteady = "an arm did not warm up in the time allowed"                   // a larger budget
	TinyHeap  = "an arm's speed depends on where its tiny heap happens to lie" // a larger heap
)

// A Change is how something other than throughput differs between two arms.
type Change struct {
	Of        Measure   `json:"of"`
	Unit      string    `json:"unit,omitempty"` // of the work's own metric
	Direction Direction `json:"direction"`
	From      float64   `json:"from"`     // the mean of the arm that is compared against
	To        float64   `json:"to"`       // that of the arm that is judged
	Interval  *Interval `json:"interval"` // of To / From; nil if From may be zero
}

// A Measure is what a [Change] is of.
type Measure string

// The measures.
const (
	Allocation    Measure = "bytes_per_op"
	Allocations   Measure = "allocs_per_op"
	Own           Measure = "own_metric"
	Collections   Measure = "gc_cycles_per_op"
	CollectorTime Measure = "gc_cpu_ns_per_op"
	P99           Measure = "p99_ns"
)

// A Direction says which way a measure has changed.
type Direction string

// The directions.
const (
	Lower   Direction = "lower"
	Higher  Direction = "higher"
	Same    Direction = "same"
	Unclear Direction = "unclear"
)

// An Interval is a confidence interval.
type Interval struct {
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
	Confidence float64 `json:"confidence"`
}

// A Verdict says whether pooling pays.
type Verdict string

// The verdicts.
const (
	Pays         Verdict = "pays"
	Costs        Verdict = "costs"
	NoDifference Verdict = "no difference"
	Inconclusive Verdict = "inconclusive"
)

// Verdicts lists them all.
var Verdicts = []Verdict{Pays, Costs, NoDifference, Inconclusive}
