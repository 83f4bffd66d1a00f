//go:build unix

package plugin

import (
	"syscall"

	"github.com/tetratelabs/wazero/experimental"
)

// memoryAllocator reserves a guest's whole address range at once, outside Go's heap. Growth then
// copies nothing, and only the pages in use are resident.
var memoryAllocator = experimental.MemoryAllocatorFunc(func(_, limit uint64) experimental.LinearMemory {
	region, err := syscall.Mmap(-1, 0, int(limit), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return &reservedMemory{region: make([]byte, limit)}
	}
	return &reservedMemory{region: region, mapped: true}
})

type reservedMemory struct {
	region []byte
	mapped bool
}

func (m *reservedMemory) Reallocate(size uint64) []byte { return m.region[:size:size] }

func (m *reservedMemory) Free() {
	if m.mapped {
		_ = syscall.Munmap(m.region)
	}
	*m = reservedMemory{}
}
