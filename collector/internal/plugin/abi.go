package plugin

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/tetratelabs/wazero/api"
)

type function int

const (
	fnStart function = iota
	fnConfigure
	fnStateLost
	fnCrashed
	fnPrepare
	fnCommit
	fnAbort
	fnTick
	fnDrain
	fnStamp
	fnReport
	fnSnapshot
	fnRestore
	fnCounters
	functionCount
)

// signatures has each function's flattened type. A list is an address and a length, and a result
// is the address at which it lies.
var signatures = [functionCount]struct{ name, params, result string }{
	fnStart:     {"start", "i64 i32 i32 i32", ""},
	fnConfigure: {"configure", "i32 i32", "i32"},
	fnStateLost: {"state-lost", "i64", ""},
	fnCrashed:   {"crashed", "i64", ""},
	fnPrepare:   {"prepare", "i32 i32 i32 i32 i64", "i32"},
	fnCommit:    {"commit", "i64 i32 i32 i64", "i32"},
	fnAbort:     {"abort", "i64 i64", ""},
	fnTick:      {"tick", "i64", "i32"},
	fnDrain:     {"drain", "i64", "i32"},
	fnStamp:     {"stamp", "i32 i32 i32 i32", "i32"},
	fnReport:    {"report", "i64 i32 i64", ""},
	fnSnapshot:  {"snapshot", "", "i32"},
	fnRestore:   {"restore", "i32 i32", "i32"},
	fnCounters:  {"counters", "", "i32"},
}

// Trap says that an instance is lost. Every later call returns it again.
type Trap struct{ cause any }

func (t *Trap) Error() string { return fmt.Sprintf("the plugin trapped: %v", t.cause) }

// call runs one function. An argument is a uint64, a []byte or a []Stored. lift reads the result
// before the guest frees it. Below here, a trap or a wild address is a panic.
func (i *Instance) call(fn function, lift func(value), args ...any) (err error) {
	if i.trap != nil {
		return i.trap
	}
	defer func() {
		if cause := recover(); cause != nil {
			i.trap = &Trap{cause}
			err = i.trap
		}
	}()
	flat := make([]uint64, 0, len(i.stack))
	for _, arg := range args {
		switch arg := arg.(type) {
		case uint64:
			flat = append(flat, arg)
		case []byte:
			flat = append(flat, uint64(i.lowerList(arg, 1)), uint64(len(arg)))
		case []Stored:
			flat = append(flat, uint64(i.lowerStored(arg)), uint64(len(arg)))
		}
	}
	result := i.invoke(i.functions[fn], flat...)
	if lift != nil {
		lift(value{i.memory(), uint32(result)})
	}
	if post := i.posts[fn]; post != nil {
		i.invoke(post, result)
	}
	return nil
}

func (i *Instance) invoke(fn api.Function, flat ...uint64) uint64 {
	copy(i.stack[:], flat)
	if err := fn.CallWithStack(context.Background(), i.stack[:]); err != nil {
		panic(err)
	}
	return i.stack[0]
}

// memory is valid until the next call into the guest.
func (i *Instance) memory() []byte {
	memory := i.module.Memory()
	all, _ := memory.Read(0, memory.Size())
	return all
}

// lowerList copies a list's elements into the guest, which then owns them.
func (i *Instance) lowerList(elements []byte, align uint32) uint32 {
	if len(elements) == 0 {
		return align
	}
	at := uint32(i.invoke(i.realloc, 0, 0, uint64(align), uint64(len(elements))))
	copy(i.memory()[at:][:len(elements)], elements)
	return at
}

func (i *Instance) lowerStored(results []Stored) uint32 {
	elements := make([]byte, 0, 12*len(results))
	for _, stored := range results {
		var ok uint32
		if stored.OK {
			ok = 1
		}
		for _, word := range [...]uint32{ok, i.lowerList(stored.Digest[:], 1), uint32(len(stored.Digest))} {
			elements = binary.LittleEndian.AppendUint32(elements, word)
		}
	}
	return i.lowerList(elements, 4)
}

// value is a record in the guest's memory. Its methods take a field's offset, and copy.
type value struct {
	memory []byte
	start  uint32
}

func (v value) at(offset uint32) value { return value{v.memory, v.start + offset} }

func (v value) u8(offset uint32) uint8 { return v.memory[v.start+offset] }

// isSet reads a bool, or whether an option is some, a result an error, a variant its second case.
func (v value) isSet(offset uint32) bool { return v.u8(offset) != 0 }

func (v value) u32(offset uint32) uint32 {
	return binary.LittleEndian.Uint32(v.memory[v.start+offset:])
}

func (v value) u64(offset uint32) uint64 {
	return binary.LittleEndian.Uint64(v.memory[v.start+offset:])
}

func (v value) bytes(offset uint32) []byte { return bytes.Clone(v.elements(offset, 1)) }

func (v value) string(offset uint32) string { return string(v.elements(offset, 1)) }

func (v value) elements(offset, size uint32) []byte {
	return v.memory[v.u32(offset):][:uint64(v.u32(offset+4))*uint64(size)]
}

func list[T any](v value, offset, size uint32, lift func(value) T) []T {
	items := make([]T, len(v.elements(offset, size))/int(size))
	for n := range items {
		items[n] = lift(value{v.memory, v.u32(offset) + uint32(n)*size})
	}
	return items
}
