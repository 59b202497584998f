package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
)

func peakMemory(state *os.ProcessState) int64 {
	return state.SysUsage().(*syscall.Rusage).Maxrss << 10
}

// settle keeps earlier work out of a measurement: what it left unwritten, which the next
// process to sync would wait for, and this process's peak memory, from which Linux starts a child's.
func settle() {
	syscall.Sync()
	runtime.GC() // A pooled buffer, such as the generator of input leaves, outlives one collection.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Without it a peak can only read too high.
}
