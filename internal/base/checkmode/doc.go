// Package checkmode is the pools' checked mode, which is on under -race and
// -tags basincheck. Code guarded by the constant [Enabled] costs nothing in
// any other build.
package checkmode
