package speed

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

func BenchmarkRender(b *testing.B) {
	b.Run("one (small) page", func(b *testing.B) {
		b.TempDir() // which only a clean-up removes
		for i := 0; i < b.N; i++ {
			Render()
		}
	})
}

func BenchmarkPrint(b *testing.B) {
	b.TempDir()
	p := NewPrinter()
	for b.Loop() {
		p.Print()
	}
}

func BenchmarkWasteful(b *testing.B) {
	if os.Getenv("SHOP_FAILS") != "" {
		b.Fatal("out of paper")
	}
	for i := 0; i < b.N; i++ {
		Wasteful()
	}
}

func BenchmarkRestock(b *testing.B) {
	for i := 0; i < b.N; i++ {
		Restock()
	}
}

// TestMain looks for leaked goroutines, as many do.
func TestMain(m *testing.M) {
	status := m.Run()
	stacks := make([]byte, 1<<16)
	for i := 0; strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "created by testing"); i++ {
		if i == 5000 {
			panic("a goroutine has leaked")
		}
		time.Sleep(time.Millisecond)
	}
	os.Exit(status)
}
