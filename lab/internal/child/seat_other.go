//go:build go1.22 && !linux

package child

func sit(int) {}
