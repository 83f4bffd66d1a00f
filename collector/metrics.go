package runfold

import (
	"context"
	"sync/atomic"

	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"runfold/collector/internal/plugin"
)

const metricPrefix = "otelcol_processor_runfold_"

// The processor's own series. The rest are whatever the plugin counts.
var (
	traps            = plugin.Series{Name: "traps"}
	refusedRequests  = plugin.Series{Name: "refused_requests"}
	droppedSpans     = plugin.Series{Name: "dropped_spans"}
	badRulesFiles    = plugin.Series{Name: "reload_failures", Label: "file", LabelValue: "rules"}
	badPluginFiles   = plugin.Series{Name: "reload_failures", Label: "file", LabelValue: "plugin"}
	pluginMemory     = plugin.Series{Name: "plugin_memory_bytes", Gauge: true}
	heldBytes        = plugin.Series{Name: "held_bytes", Gauge: true}
	undeliveredSpans = plugin.Series{Name: "undelivered_spans", Gauge: true}
)

// metrics exports changes rather than values, so that counters keep rising when an instance is
// replaced, and a processor that is in two pipelines adds up.
type metrics struct {
	meter     metric.Meter
	processor attribute.KeyValue
	rules     atomic.Pointer[plugin.RulesInfo]
	callback  metric.Registration
	published map[plugin.Series]uint64 // under the host's lock
}

func newMetrics(settings processor.Settings) (*metrics, error) {
	m := &metrics{
		meter:     settings.MeterProvider.Meter("runfold/collector"),
		processor: attribute.String("processor", settings.ID.String()),
		published: map[plugin.Series]uint64{},
	}
	for _, series := range []plugin.Series{traps, refusedRequests, droppedSpans, badRulesFiles, badPluginFiles} {
		m.add(series, 0)
	}
	rules, err := m.meter.Int64ObservableGauge(metricPrefix+"rules", metric.WithDescription("1, labelled with the rules, prices and plugin in force."))
	if err != nil {
		return nil, err
	}
	m.callback, err = m.meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		if info := m.rules.Load(); info != nil {
			observer.ObserveInt64(rules, 1, metric.WithAttributes(m.processor,
				attribute.String("rules_version", info.Version),
				attribute.String("rules_hash", info.Hash),
				attribute.String("prices_version", info.PricesVersion),
				attribute.String("plugin_version", info.PluginVersion),
			))
		}
		return nil
	}, rules)
	return m, err
}

func (m *metrics) close() { _ = m.callback.Unregister() }

func (m *metrics) add(series plugin.Series, change int64) {
	labels := []attribute.KeyValue{m.processor}
	if series.Label != "" {
		labels = append(labels, attribute.String(series.Label, series.LabelValue))
	}
	// The meter keeps one instrument for each name, and returns one that works even with an error.
	if series.Gauge {
		gauge, _ := m.meter.Int64UpDownCounter(metricPrefix + series.Name)
		gauge.Add(context.Background(), change, metric.WithAttributes(labels...))
	} else {
		counter, _ := m.meter.Int64Counter(metricPrefix + series.Name)
		counter.Add(context.Background(), change, metric.WithAttributes(labels...))
	}
}

func (m *metrics) publish(counters []plugin.Counter) {
	for _, counter := range counters {
		if last, known := m.published[counter.Series]; !known || last != counter.Value {
			m.add(counter.Series, int64(counter.Value-last))
			m.published[counter.Series] = counter.Value
		}
	}
}

// restartCounters is for a new instance, whose counters begin at zero.
func (m *metrics) restartCounters() {
	for series := range m.published {
		if !series.Gauge {
			delete(m.published, series)
		}
	}
}
