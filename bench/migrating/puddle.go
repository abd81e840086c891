package migrating

import (
	"context"
	"net"

	"github.com/jackc/puddle/v2"

	"github.com/basin/basin/connpool"
)

func openWithPuddle(dial func(context.Context) (net.Conn, error)) (*puddle.Pool[net.Conn], error) {
	return puddle.NewPool(&puddle.Config[net.Conn]{
		Constructor: dial,
		Destructor:  func(c net.Conn) { _ = c.Close() },
		MaxSize:     16,
	})
}

func writeWithPuddle(ctx context.Context, pool *puddle.Pool[net.Conn], message []byte) error {
	res, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	if _, err := res.Value().Write(message); err != nil {
		res.Destroy()
		return err
	}
	res.Release()
	return nil
}

func open(dial func(context.Context) (net.Conn, error)) (*connpool.Pool[net.Conn], error) {
	return connpool.New(connpool.Config[net.Conn]{Dial: dial, MaxOpen: 16, FailFast: true})
}

func write(ctx context.Context, pool *connpool.Pool[net.Conn], message []byte) error {
	return pool.Do(ctx, func(_ context.Context, c net.Conn) error {
		_, err := c.Write(message)
		return err // an error or a panic discards c
	})
}
