package main

import (
	"context"
	"flag"
	"time"

	"github.com/gohpl/gohpl/internal/run"
)

func init() {
	register(command{
		name:    "burn",
		summary: "Repeat one solve to stress the hardware, and name a rank that miscomputes.",
		example: "gohpl burn -for 1h -json burn.jsonl",
		setup: func(fs *flag.FlagSet) action {
			b := run.BurnIn{For: 10 * time.Minute}
			job := jobFlags(fs)
			testFlags(fs, job, &b.Request, "repeat the first test of `FILE` (default: a size that suits the time and the memory)")
			durationFlag(fs, &b.For, "for", "repeat for this `time` (default 10m)")
			return func(ctx context.Context, _ []string) error { return run.Burn(ctx, job, b) }
		},
	})
}
