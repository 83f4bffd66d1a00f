package plugin

import (
	"crypto/sha256"
	"strings"
)

// The types of wit/plugin.wit, which documents them. Beside each is its layout in the guest's
// memory, as the offsets of its fields; a list is read with the size of its elements.

// RulesInfo names the rules in force.
type RulesInfo struct{ Version, Hash, PricesVersion, PluginVersion string }

func liftRulesInfo(v value) RulesInfo {
	return RulesInfo{v.string(0), v.string(8), v.string(16), v.string(24)}
}

// Problem is one fault in the rules.
type Problem struct {
	Path                []string
	Message, Suggestion string
}

func liftProblem(v value) Problem {
	problem := Problem{Path: list(v, 0, 8, func(v value) string { return v.string(0) }), Message: v.string(24)}
	if v.isSet(32) {
		problem.Suggestion = v.string(36)
	}
	return problem
}

// Problems is why rules were refused.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for n, problem := range p {
		lines[n] = problem.Message
		if len(problem.Path) > 0 {
			lines[n] = strings.Join(problem.Path, ".") + ": " + lines[n]
		}
		if problem.Suggestion != "" {
			lines[n] += " (" + problem.Suggestion + ")"
		}
	}
	return strings.Join(lines, "; ")
}

// Refusal is the interface's `error`. The instance is unharmed.
type Refusal struct {
	Retryable bool
	Message   string
}

func (r *Refusal) Error() string { return r.Message }

func liftRefusal(v value) error { return &Refusal{v.isSet(0), v.string(4)} }

// Payload is an object to store under its folder and digest.
type Payload struct {
	Folder string
	Body   []byte
}

func liftPayload(v value, batch []byte) Payload {
	if inline := v.isSet(8); inline {
		return Payload{v.string(0), v.bytes(12)}
	}
	return Payload{v.string(0), batch[v.u32(12):][:v.u32(16)]}
}

// Stored is what became of a payload.
type Stored struct {
	OK     bool
	Digest [sha256.Size]byte
}

// Action is what a job does.
type Action uint8

// The actions.
const (
	Put Action = iota
	LookUp
	DeleteFolder
)

// Job is work for the object store.
type Job struct {
	ID     uint64
	Action Action
	Key    string
	Body   []byte
}

func liftJobs(v value, offset uint32) []Job {
	return list(v, offset, 32, func(v value) Job { return Job{v.u64(0), Action(v.u8(8)), v.string(12), v.bytes(20)} })
}

// JobResult is how a job ended.
type JobResult uint8

// The results.
const (
	Done JobResult = iota
	Absent
	Failed
)

// Prepared is what must be stored before a batch can leave.
type Prepared struct {
	Ticket   uint64
	Payloads []Payload
	Jobs     []Job
}

func liftPrepared(v value, batch []byte) Prepared {
	payloads := list(v, 8, 28, func(v value) Payload { return liftPayload(v, batch) })
	return Prepared{v.u64(0), payloads, liftJobs(v, 16)}
}

// WaitingRoot is a span that the host keeps until a Delivery names it.
type WaitingRoot struct {
	ID    uint64
	Batch []byte
}

// Committed is what to pass on: the original batch, unless Changed.
type Committed struct {
	Changed bool
	Batch   []byte
	Roots   []WaitingRoot
}

func liftCommitted(v value) Committed {
	roots := list(v, 12, 16, func(v value) WaitingRoot { return WaitingRoot{v.u64(0), v.bytes(8)} })
	if v.isSet(0) {
		return Committed{true, v.bytes(4), roots}
	}
	return Committed{Roots: roots}
}

// Delivery is a Summary to pass on or, without one, a waiting Root to stamp with its Totals.
type Delivery struct {
	Partition string
	Summary   []byte
	Root      uint64
	Totals    []byte
}

func liftDelivery(v value) Delivery {
	if summary := v.isSet(8); summary {
		return Delivery{Partition: v.string(0), Summary: v.bytes(16)}
	}
	return Delivery{Partition: v.string(0), Root: v.u64(16), Totals: v.bytes(24)}
}

// Work is what is due. Its records are for display, and are not read.
type Work struct {
	Deliveries []Delivery
	Jobs       []Job
	More       bool
}

func liftWork(v value) Work {
	return Work{list(v, 0, 32, liftDelivery), liftJobs(v, 8), v.isSet(24)}
}

// Series names a counter.
type Series struct {
	Name, Label, LabelValue string
	Gauge                   bool
}

// Counter is a series and its value.
type Counter struct {
	Series
	Value uint64
}

func liftCounters(v value) []Counter {
	return list(v, 0, 40, func(v value) Counter {
		return Counter{Series{v.string(0), v.string(8), v.string(16), v.isSet(32)}, v.u64(24)}
	})
}
