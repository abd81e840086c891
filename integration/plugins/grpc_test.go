package plugins

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/experimental"
	testpb "google.golang.org/grpc/interop/grpc_testing"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/pooltest"
)

// Both ends, and the codec through gRPC's default, share this pool.
var grpcBuffers bufpool.Pool

func init() { experimental.SetDefaultBufferPool(grpcBuffers.Pointers()) }

type echoService struct {
	testpb.UnimplementedTestServiceServer
}

func (echoService) UnaryCall(_ context.Context, req *testpb.SimpleRequest) (*testpb.SimpleResponse, error) {
	return &testpb.SimpleResponse{Payload: req.GetPayload()}, nil
}

func TestPointersServeGRPC(t *testing.T) {
	pooltest.VerifyReturned(t, &grpcBuffers)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(experimental.BufferPool(grpcBuffers.Pointers()))
	testpb.RegisterTestServiceServer(server, echoService{})
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	defer func() {
		server.GracefulStop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()

	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(), grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), experimental.WithBufferPool(grpcBuffers.Pointers()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client := testpb.NewTestServiceClient(conn)

	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for call := range 40 {
				body := message(caller, call)
				resp, err := client.UnaryCall(t.Context(), &testpb.SimpleRequest{Payload: &testpb.Payload{Body: body}})
				if err != nil || !bytes.Equal(resp.GetPayload().GetBody(), body) {
					t.Errorf("caller %d, call %d: a wrong echo, or %v", caller, call, err)
					return
				}
			}
		})
	}
	callers.Wait()
	if s := grpcBuffers.Stats(); s.Gets == 0 || s.Misses > s.Gets/2 {
		t.Errorf("buffers were not reused: %+v", s)
	}
}

// message returns bytes that are particular to one call, from none to 160 KB.
func message(caller, call int) []byte {
	return bytes.Repeat([]byte{byte(caller), byte(call)}, call%5*20_000)
}
