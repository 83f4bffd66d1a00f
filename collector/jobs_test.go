package runfold

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"runfold/collector/internal/plugin"
)

func TestABacklogHoldsUpNoMarkAndLetsNoDeletionGoStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := newJobRunner(func(ctx context.Context, job plugin.Job) plugin.JobResult {
			if job.Key == "slow" {
				<-ctx.Done()
			}
			return plugin.Done
		}, time.Second)
		for range parallelJobs {
			runner.start(plugin.Job{Action: plugin.Put, Key: "slow"}, func(plugin.JobResult) {})
			runner.start(plugin.Job{Action: plugin.DeleteFolder, Key: "slow"}, func(plugin.JobResult) {})
		}
		synctest.Wait()
		resultOf := func(action plugin.Action, key string) plugin.JobResult {
			results := make(chan plugin.JobResult)
			runner.start(plugin.Job{Action: action, Key: key}, func(result plugin.JobResult) { results <- result })
			return <-results
		}
		require.Equal(t, plugin.Done, resultOf(plugin.Put, "keep/trace"))
		require.Equal(t, plugin.Done, resultOf(plugin.Put, "partition/keep/trace"))
		require.Equal(t, plugin.Failed, resultOf(plugin.DeleteFolder, "payloads/trace/"))

		ended, end := context.WithCancel(t.Context())
		end()
		runner.stop(ended)
	})
}
