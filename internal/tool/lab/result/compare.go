package result

// Compare is what a run of compare found.
type Compare struct {
	Results []Scenario `json:"results"`
}

// A Scenario sets its last arm against each of the others.
type Scenario struct {
	Name        string       `json:"scenario"`
	About       string       `json:"about,omitempty"`
	Verdict     Verdict      `json:"verdict"` // of the first comparison
	Comparisons []Comparison `json:"comparisons"`
	Arms        []Arm        `json:"arms"`
}

// An Arm is one way of doing a scenario's work.
type Arm struct {
	Name    string    `json:"name"`
	Summary Metrics   `json:"summary"` // the trials' medians, but their total Completed and Errors
	Trials  []Metrics `json:"trials"`
}

// A Comparison judges the throughput of one arm against that of another.
type Comparison struct {
	Arm      string    `json:"arm"`
	Against  string    `json:"against"`
	Verdict  Verdict   `json:"verdict"`
	Reason   string    `json:"reason,omitempty"` // why it is inconclusive
	Ratio    float64   `json:"ratio"`            // of the medians; 0 if either arm has none
	Interval *Interval `json:"interval"`         // nil if there are too few trials
	P        float64   `json:"p"`
}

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
