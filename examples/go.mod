module github.com/basin/basin/examples

go 1.26.0

require (
	github.com/google/pprof v0.0.0-20261118010117-084b33a85f63
	github.com/prometheus/client_golang v1.25.0
	golang.org/x/time v0.16.0
)

require (
	github.com/HdrHistogram/hdrhistogram-go v1.4.0 // indirect
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794 // indirect
	github.com/alecthomas/kong v1.17.0 // indirect
	github.com/beorn7/perks v1.0.1 // indirect
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/munnerz/goautoneg v0.0.0-20191010083416-a7dc8b61c822 // indirect
	github.com/prometheus/client_model v0.6.3 // indirect
	github.com/prometheus/common v0.72.0 // indirect
	github.com/prometheus/procfs v0.22.0 // indirect
	github.com/tidwall/gjson v1.21.0 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.3.0 // indirect
	golang.org/x/perf v0.0.0-20260908200009-22c9c6c9d4da // indirect
	golang.org/x/text v0.42.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

require (
	github.com/gomodule/redigo v1.9.3
	github.com/basin/basin v0.0.0
	github.com/basin/basin/lab v0.0.0
	github.com/basin/basin/observe/basinprom v0.0.0
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/basin/basin => ../

replace github.com/basin/basin/lab => ../lab

replace github.com/basin/basin/observe/basinprom => ../observe/basinprom
