package rendezvous

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gohpl/gohpl/comm/tcp"
)

func env(settings string) func(string) string {
	values := map[string]string{}
	for word := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(word, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

const (
	batch = "SLURM_JOB_ID=8 SLURM_PROCID=0 SLURM_NTASKS=6 "
	step  = batch + "SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NUM_NODES=3 "
)

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		settings string
		want     Place
	}{
		{"", Place{}},
		{batch, Place{}},
		{batch + "SLURM_STEP_ID=4294967290", Place{}},
		{batch + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PTY_PORT=5 PMIX_RANK=0", Place{}},
		{step, Place{Launcher: Slurm, Rank: 1, Size: 3, Job: "8.2"}},
		{step + "SLURM_STEP_NUM_NODES=1 PMIX_RANK=1", Place{Launcher: Slurm, Rank: 1, Size: 3, Job: "8.2", OneHost: true}},
		{step + "PMI_FD=5 PMI_RANK=4 PMI_SIZE=6", Place{Launcher: PMI, Rank: 4, Size: 6}},
		{"PMI_PORT=a:1 PMI_ID=2", Place{Launcher: PMI, Rank: 2}},
		{
			step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_SIZE=2 PMIX_NAMESPACE=77",
			Place{Launcher: OpenMPI, Rank: 5, Size: 6, Job: "77-"},
		},
		{"PALS_RANKID=3 PMI_RANK=3", Place{Launcher: Foreign, Rank: 3}},
		{"PALS_RANKID=3 GOHPL_RANK=3 GOHPL_SIZE=4 GOHPL_JOB=j", Place{Launcher: Manual, Rank: 3, Size: 4, Job: "j"}},
	} {
		got, err := Detect(env(c.settings))
		if got.Evidence = ""; got != c.want || err != nil {
			t.Errorf("%s: got %+v, %v", c.settings, got, err)
		}
	}
	for settings, want := range map[string]string{
		"GOHPL_SIZE=2":               `GOHPL_RANK=""`,
		"GOHPL_RANK=-1 GOHPL_SIZE=2": `GOHPL_RANK="-1"`,
		"GOHPL_RANK=2 GOHPL_SIZE=2":  `GOHPL_SIZE="2"`,
	} {
		if _, err := Detect(env(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

// Any environment gives a real place or an error, and a file inside its folder.
func FuzzEnvironment(f *testing.F) {
	f.Add(step)
	f.Add("GOHPL_RANK=0 GOHPL_SIZE=2 GOHPL_JOB=../../x")
	f.Add(step + "GOHPL_ADDRESS=[::1]:80 GOHPL_SECRET=0123456789abcdef")
	f.Fuzz(func(t *testing.T, settings string) {
		getenv := env(settings + " GOHPL_RENDEZVOUS=shared")
		p, err := Detect(getenv)
		if err != nil {
			return
		}
		if p.Rank < 0 || p.Size != 0 && p.Rank >= p.Size {
			t.Errorf("rank %d of %d", p.Rank, p.Size)
		}
		x, err := Open(p, getenv)
		if x, isFile := x.(*file); err == nil && isFile {
			if filepath.Base(filepath.Dir(x.path)) != "shared" || len(filepath.Base(x.path)) > 100 {
				t.Errorf("the file is %s", x.path)
			}
		}
	})
}

func TestFileOffersEachNewInvitation(t *testing.T) {
	x, err := newFile(t.TempDir(), Place{Launcher: Slurm, Job: "8.2"})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	publish := func(secret string) {
		if err := x.Publish(ctx, Invitation{Secret: secret}); err != nil {
			t.Fatal(err)
		}
	}
	publish("stale")
	var got []string
	err = x.Watch(ctx, func(inv Invitation) {
		if got = append(got, inv.Secret); len(got) == 1 {
			publish("fresh")
		} else {
			cancel()
		}
	})
	if strings.Join(got, " ") != "stale fresh" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	x.Withdraw()
	if left, _ := os.ReadDir(filepath.Dir(x.path)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	cancel()
}

func TestVariables(t *testing.T) {
	const secret = " GOHPL_SECRET=0123456789abcdef"
	for settings, want := range map[string]string{
		"GOHPL_ADDRESS=a:1":                "set both",
		"GOHPL_ADDRESS=a" + secret:         "node1:29500",
		"GOHPL_ADDRESS=a:1-2" + secret:     "node1:29500",
		"GOHPL_ADDRESS=a:1 GOHPL_SECRET=x": "at least 16",
	} {
		if _, err := Open(Place{}, env(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
	for _, oneHost := range []bool{false, true} {
		x, err := Open(Place{OneHost: oneHost}, env("GOHPL_ADDRESS=node1:29500"+secret))
		if err != nil {
			t.Fatal(err)
		}
		var cfg tcp.Config
		x.Prepare(&cfg)
		if want := (tcp.Config{Secret: "0123456789abcdef", Ports: tcp.Ports{First: 29500, Last: 29500}, Loopback: oneHost}); cfg != want {
			t.Errorf("got %+v, want %+v", cfg, want)
		}
	}
}
