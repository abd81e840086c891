module github.com/basin/basin/observe/basinotel

go 1.26.0

require (
	go.opentelemetry.io/otel v1.48.0
	go.opentelemetry.io/otel/metric v1.48.0
)

require github.com/cespare/xxhash/v2 v2.3.0 // indirect

require github.com/basin/basin v0.0.0-20270104115933-1792227f7001
