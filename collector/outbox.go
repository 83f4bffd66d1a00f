package runfold

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"
)

const (
	maxDeliveryBytes = 1 * mib // well under the 4 MiB that gRPC servers take
	deliveryTimeout  = 30 * time.Second
	firstRetry       = 100 * time.Millisecond
	slowestRetry     = 2 * time.Second
	// One tick's spans gather for this long, so that they leave together.
	gatherTime = 10 * time.Millisecond
)

// parcel is a root or a summary that leaves after its request has been answered.
type parcel struct {
	Partition string `json:"partition"`
	Batch     []byte `json:"batch"`
}

// outbox delivers parcels until the next consumer takes them. Each partition has its own queue, so
// that one tenant's refusals do not delay another's roots. max_held_mib bounds it.
type outbox struct {
	next    consumer.Traces
	logger  *zap.Logger
	metrics *metrics

	ctx     context.Context
	cancel  context.CancelFunc
	senders sync.WaitGroup

	mutex        sync.Mutex
	queues       map[string][]parcel // a partition is here for as long as it has a sender
	spans, bytes atomic.Int64
}

func newOutbox(next consumer.Traces, logger *zap.Logger, metrics *metrics) *outbox {
	ctx, cancel := context.WithCancel(context.Background())
	return &outbox{next: next, logger: logger, metrics: metrics, ctx: ctx, cancel: cancel, queues: map[string][]parcel{}}
}

func (o *outbox) add(added parcel) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	queue, hasSender := o.queues[added.Partition]
	o.queues[added.Partition] = append(queue, added)
	o.spans.Add(1)
	o.bytes.Add(int64(len(added.Batch)))
	if !hasSender {
		o.senders.Go(func() { o.send(added.Partition) })
	}
}

// stop waits for the queues to empty or ctx to end, and returns what is left.
func (o *outbox) stop(ctx context.Context) (undelivered []parcel) {
	defer o.cancel()
	defer context.AfterFunc(ctx, o.cancel)()
	o.senders.Wait()
	for _, queue := range o.queues {
		undelivered = append(undelivered, queue...)
	}
	return undelivered
}

func (o *outbox) send(partition string) {
	singly := 0 // how many of the next parcels go alone, to find the one that is refused for good
	for wait := gatherTime; ; {
		select {
		case <-o.ctx.Done():
			return
		case <-time.After(wait):
		}
		batch, count := o.peek(partition, singly > 0)
		err := o.deliver(partition, batch)
		switch {
		case err != nil && (!consumererror.IsPermanent(err) || o.ctx.Err() != nil):
			o.logger.Warn("The next consumer refused roots and summaries; they will be sent again", zap.Int("spans", count), zap.Error(err))
			wait = min(max(2*wait, firstRetry), slowestRetry)
			continue
		case err != nil && count > 1:
			singly = count
			continue
		case err != nil:
			o.logger.Error("The next consumer refused a root or summary for good; it is dropped", zap.Error(err))
			o.metrics.add(droppedSpans, 1)
		}
		if o.remove(partition, count, len(batch)) {
			return
		}
		wait, singly = 0, max(singly-1, 0)
	}
}

// peek joins the first parcels of a queue: protobuf batches, end to end, are one batch.
func (o *outbox) peek(partition string, onlyOne bool) (batch []byte, count int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, next := range o.queues[partition] {
		if count > 0 && (onlyOne || len(batch)+len(next.Batch) > maxDeliveryBytes) {
			break
		}
		batch, count = append(batch, next.Batch...), count+1
	}
	return batch, count
}

func (o *outbox) remove(partition string, count, bytes int) (emptied bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.spans.Add(-int64(count))
	o.bytes.Add(-int64(bytes))
	queue := o.queues[partition]
	if count == len(queue) {
		delete(o.queues, partition)
		return true
	}
	clear(queue[:count])
	o.queues[partition] = queue[count:]
	return false
}

func (o *outbox) deliver(partition string, batch []byte) error {
	traces, err := unmarshal(batch)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	ctx, cancel := context.WithTimeout(o.ctx, deliveryTimeout)
	defer cancel()
	return o.next.ConsumeTraces(withPartition(ctx, partition), traces)
}
