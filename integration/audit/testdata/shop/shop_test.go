package shop

import (
	"os"
	"testing"
)

func TestTrade(t *testing.T) {
	Trade()
	if os.Getenv("SHOP_FAILS") != "" {
		t.Fatal("the till is short")
	}
}
