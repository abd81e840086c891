// Package resp is a minimal client for the Redis protocol, version 2, for the
// examples and the integration tests.
package resp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// maxDepth bounds the nesting of arrays in a reply.
const maxDepth = 32

// An Error is an error reply. The connection that delivered it is still in step.
type Error string

func (e Error) Error() string { return "redis: " + string(e) }

// IsReply reports whether err is an [Error]. It suits connpool's Reusable.
func IsReply(err error) bool {
	ok := errors.As(err, new(Error))
	return ok
}

// A Kind is the type of a [Value].
type Kind int

// The kinds of value.
const (
	Nil     Kind = iota
	String       // in Text
	Integer      // in Int
	Array        // in Items
	Failure      // in Text; an error reply inside an array
)

// A Value is a reply.
type Value struct {
	Kind  Kind
	Text  string
	Int   int64
	Items []Value
}

// String formats v on one line, with its strings quoted.
func (v Value) String() string {
	switch v.Kind {
	case String:
		return strconv.Quote(v.Text)
	case Integer:
		return strconv.FormatInt(v.Int, 10)
	case Array:
		return fmt.Sprint(v.Items)
	case Failure:
		return fmt.Sprintf("(error %q)", v.Text)
	}
	return "(nil)"
}

// A Conn is a connection to a server, for one goroutine at a time.
type Conn struct {
	nc net.Conn
	r  *bufio.Reader
}

// Dial connects to the server at a TCP address.
func Dial(ctx context.Context, addr string) (*Conn, error) {
	var d net.Dialer
	nc, err := d.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return NewConn(nc), nil
}

// NewConn returns a Conn that owns nc.
func NewConn(nc net.Conn) *Conn { return &Conn{nc, bufio.NewReader(nc)} }

// Close closes the connection.
func (c *Conn) Close() error { return c.nc.Close() }

// Ping tests c. It suits connpool's Check.
func Ping(ctx context.Context, c *Conn) error {
	_, err := c.Do(ctx, "PING")
	return err
}

// Do sends a command and blocks until its reply comes or ctx ends. After any
// error but an [Error], the reply may still be on its way: close c.
func (c *Conn) Do(ctx context.Context, command string, args ...string) (Value, error) {
	stop := context.AfterFunc(ctx, func() {
		_ = c.nc.SetDeadline(time.Unix(1, 0)) // fails only if c is closed, which interrupts it too
	})
	v, err := c.exchange(command, args)
	switch {
	case !stop(): // even with a reply in hand, the deadline has spoiled c
		return Value{}, ctx.Err()
	case err != nil:
		return Value{}, fmt.Errorf("redis: %s: %w", command, err)
	case v.Kind == Failure:
		return Value{}, Error(v.Text)
	}
	return v, nil
}

func (c *Conn) exchange(command string, args []string) (Value, error) {
	request := fmt.Appendf(nil, "*%d\r\n", 1+len(args))
	for _, word := range append([]string{command}, args...) {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
	}
	if _, err := c.nc.Write(request); err != nil {
		return Value{}, err
	}
	return c.read(0)
}

// read reads one value. Its memory grows with the bytes that arrive, not with
// the lengths that they claim.
func (c *Conn) read(depth int) (Value, error) {
	line, err := c.r.ReadSlice('\n')
	if err != nil {
		return Value{}, err
	}
	kind := line[0]
	text, ended := strings.CutSuffix(string(line[1:]), "\r\n")
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case !ended:
	case kind == '+':
		return Value{Kind: String, Text: text}, nil
	case kind == '-':
		return Value{Kind: Failure, Text: text}, nil
	case err != nil:
	case kind == ':':
		return Value{Kind: Integer, Int: n}, nil
	case (kind == '$' || kind == '*') && n == -1:
		return Value{Kind: Nil}, nil
	case kind == '$' && n >= 0:
		return c.readString(n)
	case kind == '*' && n >= 0:
		return c.readArray(n, depth)
	}
	return Value{}, fmt.Errorf("malformed reply %.40q", line)
}

func (c *Conn) readString(n int64) (Value, error) {
	var b strings.Builder
	if _, err := io.CopyN(&b, c.r, n); err != nil {
		return Value{}, err
	}
	var end [2]byte
	if _, err := io.ReadFull(c.r, end[:]); err != nil {
		return Value{}, err
	}
	if string(end[:]) != "\r\n" {
		return Value{}, fmt.Errorf("string is longer than its stated %d bytes", n)
	}
	return Value{Kind: String, Text: b.String()}, nil
}

func (c *Conn) readArray(n int64, depth int) (Value, error) {
	if depth == maxDepth {
		return Value{}, fmt.Errorf("arrays are nested more than %d deep", maxDepth)
	}
	v := Value{Kind: Array}
	for range n {
		item, err := c.read(depth + 1)
		if err != nil {
			return Value{}, err
		}
		v.Items = append(v.Items, item)
	}
	return v, nil
}
