//go:build !race && !basincheck

package checkmode

// Enabled reports whether checked mode is compiled in.
const Enabled = false
