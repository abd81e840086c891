package report

// A chart is drawn by charts.js, as lines over X or as one bar a series.
type chart struct {
	Title  string    `json:"title"`
	Note   string    `json:"-"`
	Unit   string    `json:"unit"` // "ns", "bytes" or ""
	XLabel string    `json:"xLabel,omitempty"`
	X      []float64 `json:"x,omitempty"`
	Series []series  `json:"series"`
	XMark  *mark     `json:"xMark,omitempty"`
	YMark  *mark     `json:"yMark,omitempty"`
}

type series struct {
	Label  string     `json:"label"`
	Values []*float64 `json:"values"`           // nil where nothing was measured
	Trials []float64  `json:"trials,omitempty"` // dots on a bar
	Guide  bool       `json:"guide,omitempty"`  // dashed, and not measured
}

type mark struct {
	Label string  `json:"label"`
	At    float64 `json:"at"`
}
