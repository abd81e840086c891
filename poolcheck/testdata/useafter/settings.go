package useafter

import (
	"io"
	"sync"
)

type Config struct {
	Storage io.Writer
	Verbose bool
}

type entry struct{ data []byte }

type cache struct {
	storage io.Writer
	entries sync.Pool
}

// save puts e back if its data has gone to storage.
func (c *cache) save(e *entry) {
	if c.storage != nil {
		c.entries.Put(e)
	}
}

func oneSettingInTwoFields(cfg *Config, c *cache, e *entry) {
	if cfg.Storage == nil {
		c.save(e)
		e.data = nil
	}
}

func oneSettingThatIsOn(cfg *Config, c *cache, e *entry) {
	if cfg.Storage != nil {
		c.save(e)
		e.data = nil // want `e is used after it was put back`
	}
}

func twoSettings(cfg *Config, c *cache, e *entry) {
	if !cfg.Verbose {
		c.save(e)
		e.data = nil // want `e is used after it was put back`
	}
}

func oneFieldOfTwoValues(a, b *cache, e *entry) {
	if a.storage == nil {
		b.save(e)
		e.data = nil // want `e is used after it was put back`
	}
}
