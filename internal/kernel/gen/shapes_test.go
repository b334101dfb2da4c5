package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Many machines cannot run AVX-512. Its tile differs from AVX2's in having more
// rows than one pointer reaches twice over, and three vectors to a row. So this
// test generates such tiles in the width that runs, and puts them through all of
// package kernel's tests.
func TestOtherShapes(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the shapes are for amd64")
	}
	trials := []tile{{"Wide", 4, 4, 12}, {"Tall", 4, 8, 4}, {"Taller", 4, 12, 4}, {"Flat", 4, 2, 16}}
	dir := t.TempDir()
	if err := write(dir, "routines_amd64", amd64(append(trials, amd64Tiles...))); err != nil {
		t.Fatal(err)
	}
	hook := "package kernel\nfunc init() {\n"
	for _, trial := range trials {
		hook += fmt.Sprintf(`{
			e := entry{%q, Shape{Rows: %d, Cols: %d}, 50}
			r := portable(e.Shape)
			if accelerate(AVX2, &r) {
				install%[1]s(&r)
				extraKernels = append(extraKernels, assemble(e, r))
			}
		}
		`, trial.name, trial.rows, trial.cols)
	}
	parent, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	replace := map[string]string{}
	for _, name := range []string{"routines_amd64.go", "routines_amd64.s", "hook_test.go"} {
		replace[filepath.Join(parent, name)] = filepath.Join(dir, name)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"hook_test.go": hook + "}\n", "overlay.json": string(overlay)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	out, err := exec.Command("go", "test", "-C", parent, "-v", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json")).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if !strings.Contains(string(out), "TestPackedUpdate/avx2") {
		t.Skip("this CPU has no AVX2")
	}
	for _, trial := range trials {
		if !strings.Contains(string(out), "PASS: TestPackedUpdate/"+trial.name+" ") {
			t.Errorf("the %s tile was not tested:\n%s", trial.name, out)
		}
	}
}
