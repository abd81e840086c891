package objpool_test

import (
	"math/bits"
	"os/exec"
	"strings"
	"testing"
)

func TestFastPathIsInlinedInAPackageThatImportsOnlyObjpool(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() || bits.UintSize < 64 {
		t.Skip("runs the go command, for a 64-bit processor")
	}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", "./testdata/user").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, name := range []string{"procpin.Pin", "procpin.Unpin", ".PopFront", ".PopStack", ".PushFront", ".PushStack"} {
		inlined := false
		for line := range strings.Lines(string(out)) {
			inlined = inlined || strings.Contains(line, "objpool.go:") && strings.Contains(line, "inlining call to") && strings.HasSuffix(line, name+"\n")
		}
		if !inlined {
			t.Errorf("%s is not inlined", name)
		}
	}
}
