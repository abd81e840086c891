module github.com/basin/basin/poolcheck

go 1.26.0

// It builds only inside golangci-lint, and its import is to be no requirement of ours.
ignore ./golangci

require golang.org/x/tools v0.53.0

require (
	github.com/google/go-cmp v0.7.0 // indirect
	golang.org/x/mod v0.43.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
)
