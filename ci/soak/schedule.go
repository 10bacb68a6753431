package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// round is some kills and the restarts that follow.
type round struct {
	// lead is the time before the first kill.
	lead    time.Duration
	victims []string
	// stagger lies between the kills, and down between the last and the restarts.
	stagger, down time.Duration
	// haste, unless zero, is all the time that the restarts get.
	haste time.Duration
	// until is what a round without haste waits for.
	until health
}

func (r round) String() string {
	then := map[health]string{inSync: "until in sync", balanced: "until the preferred replicas lead"}[r.until]
	if r.haste > 0 {
		then = fmt.Sprintf("for only %v", r.haste)
	}
	return fmt.Sprintf("kill %v, %v apart, for %v; recover %s", r.victims, r.stagger, r.down, then)
}

// schedule returns rounds with that many kills in all.
func schedule(kills int, seed uint64) (rounds []round) {
	random := rand.New(rand.NewPCG(seed, 0))
	upTo := func(ms int) time.Duration { return time.Duration(1+random.IntN(ms)) * time.Millisecond }
	for hurried := false; kills > 0; {
		r := round{down: upTo(1000), until: health(random.IntN(2))}
		if !hurried {
			// This spans a check for preferred leaders, so that some kills meet a hand-over.
			r.lead = upTo(1200)
		}
		size := min(kills, []int{1, 1, 1, 1, 1, 2, 2, 3}[random.IntN(8)])
		for _, i := range random.Perm(nodes)[:size] {
			r.victims = append(r.victims, strconv.Itoa(i+1))
		}
		if size > 1 && random.IntN(2) == 0 {
			// The second victim may have just taken over from the first.
			r.stagger = upTo(300)
		}
		kills -= size
		if hurried = kills > 0 && random.IntN(3) == 0; hurried {
			r.haste = upTo(250)
		}
		rounds = append(rounds, r)
	}
	return rounds
}
