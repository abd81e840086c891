//go:build !unix

package meter

func peakResident() int64 { return 0 }
