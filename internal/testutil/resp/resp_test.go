package resp

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// answering returns a connection whose server expects GET of "a\r\nb", sends
// reply and hangs up.
func answering(t *testing.T, reply string) *Conn {
	const want = "*2\r\n$3\r\nGET\r\n$4\r\na\r\nb\r\n"
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(server, got); err != nil || string(got) != want {
			t.Errorf("request %q, %v; want %q", got, err, want)
		}
		_, _ = io.WriteString(server, reply) // the client may give up part way
	}()
	return NewConn(client)
}

func TestReplies(t *testing.T) {
	for _, tt := range []struct {
		reply, want string
		reusable    bool
	}{
		{"+OK\r\n", `"OK"`, true},
		{":-7\r\n", "-7", true},
		{"$3\r\na\r\n\r\n", `"a\r\n"`, true},
		{"$-1\r\n", "(nil)", true},
		{"*3\r\n:1\r\n-ERR no\r\n*0\r\n", `[1 (error "ERR no") []]`, true},
		{"-ERR no\r\n", "redis: ERR no", true},
		{"", "redis: GET: EOF", false},
		{"\n", `redis: GET: malformed reply "\n"`, false},
		{"HTTP/1.1 400\r\n", `redis: GET: malformed reply "HTTP/1.1 400\r\n"`, false},
		{"$-2\r\n", `redis: GET: malformed reply "$-2\r\n"`, false},
		{"$1\r\nab\r\n", "redis: GET: string is longer than its stated 1 bytes", false},
		{"$999999999999\r\nab", "redis: GET: EOF", false},
		{strings.Repeat("*1\r\n", 99), "redis: GET: arrays are nested more than 32 deep", false},
	} {
		c := answering(t, tt.reply)
		v, err := c.Do(t.Context(), "GET", "a\r\nb")
		c.Close()
		got := v.String()
		if err != nil {
			got = err.Error()
		}
		if reusable := err == nil || IsReply(err); got != tt.want || reusable != tt.reusable {
			t.Errorf("%q: got %s, reusable %v; want %s, %v", tt.reply, got, reusable, tt.want, tt.reusable)
		}
	}
}

func TestContextInterruptsASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer server.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := Ping(ctx, NewConn(client)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
}
