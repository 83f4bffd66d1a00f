//go:build !unix

package plugin

import "github.com/tetratelabs/wazero/experimental"

// memoryAllocator is nil for wazero's own, which copies the memory to grow it.
var memoryAllocator experimental.MemoryAllocator
