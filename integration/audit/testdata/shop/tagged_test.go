//go:build tagged
// +build tagged

package shop

import "testing"

func TestTagged(t *testing.T) { cycle(&overlaid) }
