module github.com/basin/basin

go 1.25.0
