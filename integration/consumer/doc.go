// Package consumer tests examples/consumer, and a consumer that commits offsets,
// against a real Redis.
package consumer
