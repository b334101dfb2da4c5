package mpi

import (
	"testing"
	"testing/fstest"
)

func TestFabric(t *testing.T) {
	port := func(layer, state string) fstest.MapFS {
		return fstest.MapFS{
			"infiniband/mlx5_0/ports/1/link_layer": {Data: []byte(layer + "\n")},
			"infiniband/mlx5_0/ports/1/state":      {Data: []byte(state + "\n")},
		}
	}
	for _, test := range []struct {
		class fstest.MapFS
		want  string
	}{
		{fstest.MapFS{}, ""},
		{port("InfiniBand", "4: ACTIVE"), "InfiniBand"},
		{port("InfiniBand", "1: DOWN"), ""},
		{port("Ethernet", "4: ACTIVE"), ""},
		{fstest.MapFS{"cxi/cxi0/dev": {}}, "Slingshot"},
	} {
		if got := fabricIn(test.class); got != test.want {
			t.Errorf("%v: got %q, want %q", test.class, got, test.want)
		}
	}
}
