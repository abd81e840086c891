package observe_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/observe"
)

func TestKeyedIsOnePoolHoweverManyKeysItHas(t *testing.T) {
	keyed, err := connpool.NewKeyed(connpool.KeyedConfig[string, int]{MaxOpen: 50, Config: func(key string) connpool.Config[int] {
		return connpool.Config[int]{Name: key, MaxOpen: 1, Timings: true, Dial: func(context.Context) (int, error) { return 0, nil }}
	}})
	must(t, err)
	defer keyed.Close()
	var reg observe.Registry
	must(t, reg.Add("hosts", keyed))
	for i := range 200 {
		must(t, keyed.Do(t.Context(), fmt.Sprint("tenant", i), func(context.Context, int) error { return nil }))
	}

	s := reg.Snapshot()
	if len(s.ConnPools) != 1 {
		t.Fatalf("%d pools", len(s.ConnPools))
	}
	if p := s.ConnPools[0]; p.Name != "hosts" || p.Keys != 50 || p.Limit != 50 || p.Acquired != 200 || p.Hold.Count != 200 {
		t.Errorf("got %+v", p)
	}
	text, err := json.Marshal(s)
	must(t, err)
	if strings.Contains(string(text), "tenant") {
		t.Errorf("the snapshot names a key: %s", text)
	}
}
