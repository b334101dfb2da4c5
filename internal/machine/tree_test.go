package machine

import (
	"fmt"
	"testing/fstest"
)

// tree is a made-up root directory.
type tree fstest.MapFS

func (t tree) set(name string, value any) tree {
	t[name] = &fstest.MapFile{Data: fmt.Appendln(nil, value)}
	return t
}

func (t tree) system() System { return FromFS(fstest.MapFS(t)) }

func upTo(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}

// server has two sockets of 64 cores, each in two NUMA nodes. CPU c+128 is the
// sibling of CPU c.
func server() tree {
	t := tree{}.set(cpuDir+"/online", "0-255")
	for cpu := range 256 {
		core := cpu % 128
		t.set(cpuFile(cpu, "topology/thread_siblings_list"), fmt.Sprintf("%d,%d", core, core+128))
		t.set(cpuFile(cpu, "topology/physical_package_id"), core/64)
	}
	for node := range 4 {
		t.set(fmt.Sprintf("sys/devices/system/node/node%d/cpulist", node),
			fmt.Sprintf("%d-%d,%d-%d", 32*node, 32*node+31, 32*node+128, 32*node+159))
	}
	return t
}

// interleaved has two sockets of 4 cores: the even CPUs and the odd ones.
func interleaved() tree {
	return tree{}.set(cpuDir+"/online", "0-7").
		set("sys/devices/system/node/node0/cpulist", "0,2,4,6").
		set("sys/devices/system/node/node1/cpulist", "1,3,5,7")
}

// laptop has 6 big cores of two adjacent threads each, then 8 small cores.
func laptop() tree {
	t := tree{}.set(cpuDir+"/online", "0-19").
		set("sys/devices/cpu_core/cpus", "0-11").set("sys/devices/cpu_atom/cpus", "12-19")
	for cpu := range 20 {
		siblings := fmt.Sprint(cpu)
		if cpu < 12 {
			siblings = fmt.Sprintf("%d-%d", cpu&^1, cpu|1)
		}
		t.set(cpuFile(cpu, "topology/thread_siblings_list"), siblings)
	}
	return t
}

// board has 4 small cores and then 4 big ones, of which two are favoured.
func board() tree {
	t := tree{}.set(cpuDir+"/online", "0-7")
	for cpu, capacity := range []int{414, 414, 414, 414, 1002, 1002, 1024, 1024} {
		t.set(cpuFile(cpu, "cpu_capacity"), capacity)
	}
	return t
}
