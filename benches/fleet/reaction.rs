//! How soon an apply of ten pools returns, after Ctrl-C and after the service has finished.

use std::time::{Duration, Instant};

use crate::support::{Applying, Project};

/// Long enough for the provider's pauses to have reached their longest.
const BACKED_OFF: Duration = Duration::from_secs(20);

pub struct Times {
    pub to_interrupt: Duration,
    pub to_end: Duration,
}

pub fn measure(p: &Project) -> Times {
    p.write(&[p.cluster(&p.at(0))]).apply();
    p.write(&[
        p.cluster(&p.at(0)),
        p.pool("many", "count = 10\nname = \"p${count.index}\""),
    ])
    .hold();
    let waiting = || {
        let mut apply = Applying::start(p);
        apply.until(|it| it.logged("waiting for") >= 10);
        std::thread::sleep(BACKED_OFF);
        (apply, Instant::now())
    };
    let (apply, start) = waiting();
    apply.interrupt().warns(&["Interrupted"]);
    let to_interrupt = start.elapsed();

    let (apply, start) = waiting();
    p.release();
    apply.finish().succeeds();
    Times {
        to_interrupt,
        to_end: start.elapsed(),
    }
}
