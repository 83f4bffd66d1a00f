package runfold

import (
	"context"
	"path"
	"sync"
	"time"

	"runfold/collector/internal/plugin"
)

const parallelJobs = 16

// jobRunner does the store work that ticks hand out. It has three lanes, since a backlog of records
// must not hold up a `keep` object: another Collector may be about to look for it.
type jobRunner struct {
	run func(context.Context, plugin.Job) plugin.JobResult
	// A job that has waited this long goes back to the plugin. So a store that hangs piles up no
	// goroutines, and no deletion rests on an old look-up.
	staleAfter time.Duration

	marks, deletions, others chan struct{}
	running                  sync.WaitGroup
	ctx                      context.Context
	cancel                   context.CancelFunc
}

func newJobRunner(run func(context.Context, plugin.Job) plugin.JobResult, staleAfter time.Duration) *jobRunner {
	lane := func() chan struct{} { return make(chan struct{}, parallelJobs) }
	ctx, cancel := context.WithCancel(context.Background())
	return &jobRunner{run: run, staleAfter: staleAfter, marks: lane(), deletions: lane(), others: lane(), ctx: ctx, cancel: cancel}
}

func (r *jobRunner) start(job plugin.Job, report func(plugin.JobResult)) {
	lane := r.others
	switch {
	case job.Action == plugin.DeleteFolder:
		lane = r.deletions
	case job.Action == plugin.Put && path.Base(path.Dir(job.Key)) == "keep":
		lane = r.marks
	}
	r.running.Go(func() {
		result := plugin.Failed
		select {
		case lane <- struct{}{}:
			result = r.run(r.ctx, job)
			<-lane
		case <-time.After(r.staleAfter):
		case <-r.ctx.Done():
		}
		report(result)
	})
}

// stop returns once every job is reported. Those that have not ended when ctx does, fail.
func (r *jobRunner) stop(ctx context.Context) {
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	r.running.Wait()
}
