//! Logs as the CLIs expect them: one JSON object a line on stderr. Stdout belongs to the handshake.

use std::io::Write;
use std::time::SystemTime;

use serde_json::{Map, Value as Json};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

pub fn start() {
    let setting = ["TF_LOG_PROVIDER", "TF_LOG"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|v| !v.is_empty()));

    // The CLIs treat any other word, `JSON` included, as trace.
    let level = setting.map_or(LevelFilter::OFF, |word| {
        word.parse().unwrap_or(LevelFilter::TRACE)
    });

    // Only our own events pass: at trace, HTTP and sign-in libraries log headers and bodies.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let _ = tracing_subscriber::registry()
        .with(JsonLines.with_filter(ours))
        .try_init();

    // The default hook writes text that the CLIs mistake for the crash of the whole plugin.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Map::new();
        line.insert(
            "@level".into(),
            event.metadata().level().as_str().to_lowercase().into(),
        );
        line.insert(
            "@timestamp".into(),
            humantime::format_rfc3339_micros(SystemTime::now())
                .to_string()
                .into(),
        );

        event.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            let name = if field.name() == "message" {
                "@message"
            } else {
                field.name()
            };
            line.insert(name.into(), format!("{value:?}").into());
        });

        let _ = std::io::stderr().write_all(format!("{}\n", Json::Object(line)).as_bytes());
    }
}
