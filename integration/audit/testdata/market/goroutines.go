package market

import (
	"sync"
	"time"

	"example.com/crew"
)

func floods() {
	var wg sync.WaitGroup
	gate := make(chan struct{})
	for range 6000 {
		wg.Go(func() { <-gate }) // want unbounded: 6,000 were alive at once
	}
	close(gate)
	wg.Wait()
}

func isBounded() {
	var wg sync.WaitGroup
	slots := make(chan struct{}, 500)
	for range 6000 {
		slots <- struct{}{}
		wg.Go(func() { time.Sleep(time.Millisecond); <-slots }) // want nothing
	}
	wg.Wait()
}

func startsOneForEachSum() {
	var wg sync.WaitGroup
	sums := make([]int, 100)
	for range 1000 {
		for i := range sums {
			wg.Go(func() { sums[i] += i }) // want short-lived: each ran for under
		}
		wg.Wait()
	}
}

func abandonsResults() {
	for range 150 {
		result := make(chan int)
		go func() { result <- 1 }() // want left-running: 150 were left blocked
	}
}

func abandonsWatchers() {
	for range 150 {
		stop, began := make(chan bool), make(chan bool)
		go func() { close(began); <-stop }() // want left-running: 150 were left blocked
		<-began
	}
}

func keepsWorkers() {
	jobs := make(chan int)
	for range 300 {
		go func() { // want nothing
			for range jobs {
			}
		}()
	}
	jobs <- 1
}

func cleansUpLater() {
	for range 150 {
		began := make(chan bool)
		go func() { close(began); time.Sleep(time.Hour) }() // want nothing
		<-began
	}
}

func usesAPool() {
	gate := make(chan struct{})
	for range 150 {
		began := make(chan bool)
		crew.Submit(func() { close(began); <-gate }) // want nothing: a library
		<-began
	}
	close(gate)
}
