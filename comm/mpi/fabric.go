package mpi

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// Fabric returns "Slingshot" or "InfiniBand" if this host has such a network,
// which TCP uses poorly or not at all, and otherwise "". It works in any build.
func Fabric() string { return fabricIn(os.DirFS("/sys/class")) }

func fabricIn(class fs.FS) string {
	if cards, _ := fs.Glob(class, "cxi/cxi*"); len(cards) > 0 {
		return "Slingshot"
	}
	// Ethernet cards that can do RDMA are listed here too, as are ports
	// without a cable.
	ports, _ := fs.Glob(class, "infiniband/*/ports/*")
	for _, port := range ports {
		layer, _ := fs.ReadFile(class, path.Join(port, "link_layer"))
		state, _ := fs.ReadFile(class, path.Join(port, "state"))
		if strings.Contains(string(layer), "InfiniBand") && strings.Contains(string(state), "ACTIVE") {
			return "InfiniBand"
		}
	}
	return ""
}
