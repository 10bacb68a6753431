package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func wantsColor(f *os.File) bool { return isTerminal(f) && os.Getenv("NO_COLOR") == "" }

// onSignals closes first at the first request to stop, and ends ctx at the second.
func onSignals(parent context.Context) (ctx context.Context, first <-chan struct{}, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup a hang-up is no request to stop.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(parent)
	interrupted := make(chan struct{})
	go func() {
		for _, act := range []func(){func() { close(interrupted) }, cancel} {
			select {
			case <-signals:
				act()
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, interrupted, func() { cancel(); signal.Stop(signals) }
}

// untilSignal ends ctx at the first request to stop.
func untilSignal(parent context.Context) (ctx context.Context, release func()) {
	ctx, interrupted, releaseSignals := onSignals(parent)
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-interrupted:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(); releaseSignals() }
}
