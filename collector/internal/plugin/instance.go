package plugin

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Instance is a running plugin, with the interface's functions as methods. Calls must not overlap.
// An error is a *Trap, a *Refusal or Problems.
type Instance struct {
	module           api.Module
	realloc          api.Function
	functions, posts [functionCount]api.Function
	stack            [5]uint64
	trap             *Trap
}

// Start makes an instance whose references begin with storeURL, and whose host hashes payloads.
func (p *Plugin) Start(storeURL string) (*Instance, error) {
	ctx := experimental.WithMemoryAllocator(context.Background(), memoryAllocator)
	module, err := p.runtime.InstantiateModule(ctx, p.module, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return nil, err
	}
	i := &Instance{module: module, realloc: module.ExportedFunction("cabi_realloc")}
	for fn, signature := range signatures {
		i.functions[fn] = module.ExportedFunction(p.prefix + signature.name)
		i.posts[fn] = module.ExportedFunction("cabi_post_" + p.prefix + signature.name)
	}
	const hashesPayloads = uint64(1)
	if err := i.call(fnStart, nil, rand.Uint64(), []byte(storeURL), hashesPayloads); err != nil {
		i.Close()
		return nil, err
	}
	return i, nil
}

// Close frees the instance's memory. Later calls return a Trap.
func (i *Instance) Close() {
	if i.trap == nil {
		i.trap = &Trap{"it is closed"}
	}
	_ = i.module.Close(context.Background())
}

// Trapped returns the trap that the instance was lost to, if any.
func (i *Instance) Trapped() *Trap { return i.trap }

// MemoryBytes is the size of the instance's memory, which never shrinks.
func (i *Instance) MemoryBytes() uint64 { return uint64(i.module.Memory().Size()) }

func instant(t time.Time) uint64 { return uint64(t.UnixNano()) }

func returning[T any](i *Instance, fn function, lift func(value) T, args ...any) (result T, err error) {
	err = i.call(fn, func(v value) { result = lift(v) }, args...)
	return result, err
}

// fallible calls a function that returns a `result`, whose cases lie at offset.
func fallible[T any](i *Instance, fn function, offset uint32, ok func(value) T, failed func(value) error, args ...any) (result T, err error) {
	trap := i.call(fn, func(v value) {
		if v.isSet(0) {
			err = failed(v.at(offset))
		} else {
			result = ok(v.at(offset))
		}
	}, args...)
	if trap != nil {
		return result, trap
	}
	return result, err
}

func liftBytes(v value) []byte { return v.bytes(0) }

// Configure replaces the rules, given as JSON.
func (i *Instance) Configure(rules []byte) (RulesInfo, error) {
	problems := func(v value) error { return Problems(list(v, 0, 44, liftProblem)) }
	return fallible(i, fnConfigure, 4, liftRulesInfo, problems, rules)
}

// StateLost says that earlier spans may have gone to an instance that is gone.
func (i *Instance) StateLost(at time.Time) error { return i.call(fnStateLost, nil, instant(at)) }

// Crashed is StateLost for when an instance is known to have died with runs open.
func (i *Instance) Crashed(at time.Time) error { return i.call(fnCrashed, nil, instant(at)) }

// Prepare reads a batch. The payloads' bodies may be parts of it.
func (i *Instance) Prepare(batch []byte, partition string, now time.Time) (Prepared, error) {
	lift := func(v value) Prepared { return liftPrepared(v, batch) }
	return fallible(i, fnPrepare, 8, lift, liftRefusal, batch, []byte(partition), instant(now))
}

// Commit ends a ticket with one result for each payload.
func (i *Instance) Commit(ticket uint64, results []Stored, now time.Time) (Committed, error) {
	return fallible(i, fnCommit, 4, liftCommitted, liftRefusal, ticket, results, instant(now))
}

// Abort ends a ticket whose batch will not be passed on.
func (i *Instance) Abort(ticket uint64, now time.Time) error {
	return i.call(fnAbort, nil, ticket, instant(now))
}

// Tick returns what is due.
func (i *Instance) Tick(now time.Time) (Work, error) {
	return returning(i, fnTick, liftWork, instant(now))
}

// Drain releases every waiting root.
func (i *Instance) Drain(now time.Time) (Work, error) {
	return returning(i, fnDrain, liftWork, instant(now))
}

// Stamp puts totals on a root.
func (i *Instance) Stamp(root, totals []byte) ([]byte, error) {
	return fallible(i, fnStamp, 4, liftBytes, liftRefusal, root, totals)
}

// Report says how a job ended.
func (i *Instance) Report(job uint64, result JobResult, now time.Time) error {
	return i.call(fnReport, nil, job, uint64(result), instant(now))
}

// Snapshot returns the instance's state.
func (i *Instance) Snapshot() ([]byte, error) { return returning(i, fnSnapshot, liftBytes) }

// Restore loads a snapshot.
func (i *Instance) Restore(snapshot []byte) error {
	_, err := fallible(i, fnRestore, 4, func(value) any { return nil }, liftRefusal, snapshot)
	return err
}

// Counters returns the counters and gauges.
func (i *Instance) Counters() ([]Counter, error) { return returning(i, fnCounters, liftCounters) }
