package correct

import (
	"bytes"

	"github.com/basin/basin/poolcheck/testdata/helper"
)

func flagSetWithBuffer(offer func(func(*bytes.Buffer))) []byte {
	var b *bytes.Buffer
	var given bool
	var done func()
	offer(func(theirs *bytes.Buffer) { done, b, given = theirs.Reset, theirs, true })
	if done != nil {
		defer done()
	}
	if b == nil {
		b = helper.Acquire()
		defer helper.Release(b)
	}
	if given {
		return b.Bytes()
	}
	return bytes.Clone(b.Bytes())
}

func flagClearedWithBuffer(offer func(func(*bytes.Buffer))) []byte {
	var b *bytes.Buffer
	ours := true
	offer(func(theirs *bytes.Buffer) { ours, b = false, theirs })
	if b == nil {
		b = helper.Acquire()
		defer helper.Release(b)
	}
	if ours {
		return b.Bytes() // want `memory of b is returned`
	}
	return b.Bytes()
}

func flagSetWithoutBuffer(offer func(func(*bytes.Buffer))) []byte {
	var b *bytes.Buffer
	var asked bool
	offer(func(theirs *bytes.Buffer) {
		asked = true
		if theirs.Cap() > 0 {
			b = theirs
		}
	})
	if b == nil {
		b = helper.Acquire()
		defer helper.Release(b)
	}
	if asked {
		return b.Bytes() // want `memory of b is returned`
	}
	return nil
}

func flagSetWithError(each func(func()), try func() error) []byte {
	var err error
	var tried bool
	each(func() { err, tried = try(), true })
	b := helper.Acquire()
	defer helper.Release(b)
	if tried && err == nil {
		return b.Bytes() // want `memory of b is returned`
	}
	return nil
}
