//! Sends the span of each call to an OpenTelemetry collector.

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The exporter reads `OTEL_EXPORTER_OTLP_ENDPOINT`. Shut the provider down before exit, to flush it.
pub fn install() -> anyhow::Result<SdkTracerProvider> {
    let exporter = SpanExporter::builder().with_http().build()?;
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).build();
    // rig makes an `execute_tool` span of its own, which would show each call twice.
    let ours = Targets::new().with_target("toolwright", Level::INFO).with_target("ecosystem", Level::INFO);
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("ecosystem"));
    tracing_subscriber::registry().with(layer.with_filter(ours)).try_init()?;
    Ok(provider)
}
