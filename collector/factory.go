// Package runfold is an OpenTelemetry Collector processor that runs the runfold plugin.
//
// It knows nothing about agents. It gives the plugin batches and the time, does the plugin's work
// in the object store, and keeps the spans that leave later. docs/collector.md describes its use.
package runfold

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/processor"
)

// NewFactory returns the factory of the `runfold` processor.
func NewFactory() processor.Factory {
	create := func(_ context.Context, settings processor.Settings, config component.Config, next consumer.Traces) (processor.Traces, error) {
		return &tracesProcessor{settings: settings, config: config.(*Config), next: next}, nil
	}
	return processor.NewFactory(
		component.MustNewType("runfold"),
		func() component.Config { return defaultConfig() },
		processor.WithTraces(create, component.StabilityLevelAlpha),
	)
}
