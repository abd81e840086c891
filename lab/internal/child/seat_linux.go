//go:build go1.22

package child

import (
	"syscall"
	"unsafe"
)

// sit moves this thread to the nth of the processors that it may use, counting
// round them, and leaves it free to move again.
//
// Processors differ in speed from moment to moment, as when one shares a core
// with a busy neighbour, and a process tends to stay on the one it woke on. Left
// to that, identical arms were seen to differ by 17% in a typical trial.
func sit(n int) {
	var allowed, one [1024 / bits]uint
	thread := uintptr(syscall.Gettid())
	affinity := func(call uintptr, set *[1024 / bits]uint) {
		_, _, _ = syscall.RawSyscall(call, thread, unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set))) // or it stays put
	}
	affinity(syscall.SYS_SCHED_GETAFFINITY, &allowed)
	var cpus [1024]uint16
	count := 0
	for cpu := range cpus {
		if allowed[cpu/bits]>>(cpu%bits)&1 != 0 {
			cpus[count] = uint16(cpu)
			count++
		}
	}
	if count > 1 {
		cpu := cpus[n%count]
		one[cpu/bits] = 1 << (cpu % bits)
		affinity(syscall.SYS_SCHED_SETAFFINITY, &one)
		affinity(syscall.SYS_SCHED_SETAFFINITY, &allowed)
	}
}

const bits = 32 << (^uint(0) >> 63)
