// Package consumer tests examples/consumer against a real Redis.
package consumer
