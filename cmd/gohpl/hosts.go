package main

import (
	"context"
	"errors"
	"flag"

	"github.com/gohpl/gohpl/internal/run"
)

func init() {
	register(command{
		name:    "info",
		summary: "Describe each host: CPU, caches, cores, memory, kernel and measured peak.",
		example: "gohpl info\nsrun gohpl info",
		setup: func(fs *flag.FlagSet) action {
			job := jobFlags(fs)
			return func(ctx context.Context, _ []string) error { return run.Info(ctx, job) }
		},
	})
	register(command{
		name:    "bench",
		summary: "Measure each kernel's share of the peak, and each link's latency and bandwidth.",
		example: "gohpl bench\ngohpl bench -hostfile hosts -only links -json links.jsonl",
		setup:   setupBench,
	})
}

func setupBench(fs *flag.FlagSet) action {
	b := run.Benchmarks{Kernels: true, Links: true}
	job := jobFlags(fs)
	fs.Func("only", "measure only the `kernels`, or only the links", func(s string) error {
		if b.Kernels, b.Links = s == "kernels", s == "links"; !b.Kernels && !b.Links {
			return errors.New("want kernels or links")
		}
		return nil
	})
	listFlag(fs, &b.Sizes, "bytes", 1, "the lengths of the messages, as a comma-separated `LIST` (default: six, from 8 B to 4 MiB)")
	pathFlag(fs, &b.JSON, "json", "append the figures to `FILE`, as one line of JSON")
	return func(ctx context.Context, _ []string) error {
		if b.Sizes != nil && !b.Links {
			return usagef("-bytes has no use with -only kernels")
		}
		return run.Bench(ctx, job, b)
	}
}
